// SPDX-License-Identifier: MIT
#include "cmd/serve/series_table.h"

#include <search.h>

#include "base/util.h"

static int compare_labels(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct account *book_find(const struct book *book, const char *labels)
{
	struct account *const *node = tfind(&labels, &book->index, compare_labels);

	return node ? *node : NULL;
}

struct account *book_open(struct book *book, const char *labels)
{
	struct account *account = book_find(book, labels);
	size_t size;

	if (account)
		return account;
	size = strlen(labels) + 1;
	account = calloc(1, sizeof(*account) + size);
	if (!account || !vec_append(&book->accounts, account)) {
		free(account);
		return NULL;
	}
	account->labels = memcpy(account + 1, labels, size);
	if (tsearch(account, &book->index, compare_labels))
		return account;
	book_close(book, book->accounts.count - 1);
	return NULL;
}

void book_close(struct book *book, size_t position)
{
	struct account *account = book->accounts.items[position];

	tdelete(account, &book->index, compare_labels);
	vec_remove(&book->accounts, position);
	vec_for_each(member, &account->members)
		tally_free(&member->seen);
	vec_free(&account->members);
	vec_free(&account->records);
	tally_free(&account->totals);
	tally_free(&account->gauges);
	tally_free(&account->seen);
	tally_free(&account->folded);
	free(account->info);
	free(account);
}

void book_free(struct book *book)
{
	while (book->accounts.count)
		book_close(book, book->accounts.count - 1);
	vec_free(&book->accounts);
}
