/* SPDX-License-Identifier: MIT */
/* Accounts, each the totals of one set of labels. */
#ifndef CMD_SERVE_SERIES_TABLE_H
#define CMD_SERVE_SERIES_TABLE_H

#include "cmd/serve/tally.h"

/* One of the library's tenants. A cgroup that is removed and made again is two, with one name. */
struct member {
	struct tally seen;		      /* its totals at the last reading that listed it */
	const struct drmscope_record *record; /* in this reading, or NULL */
	uint64_t sampled_ns;		      /* when it last had a sampled load; 0 if never */
	bool ended;
};

struct account {
	const char *labels; /* first, as the key */
	struct tally totals;
	uint64_t alive_ns; /* when it was last known to be in use */
	bool shown;

	/* A tenant's alone. */
	bool recurs; /* others are likely to follow under its name */
	char *info;  /* what its info series adds to the labels */
	struct tally gauges;
	VEC(struct member) members;
	VEC(const struct drmscope_record *) records; /* those of this reading */
	struct account *other;			     /* its device's */
	struct account *namespace;		     /* NULL unless it is a pod's */

	/* A device's `other` alone. */
	struct tally seen;   /* all that the scheduler has been seen to count for tenants */
	struct tally folded; /* the kernel side's own `other` */
};

/* A zeroed one is empty. */
struct book {
	VEC(struct account *) accounts;
	void *index;
};

struct account *book_find(const struct book *book, const char *labels);
/* Finds the account, or makes an empty one. NULL if memory ran out. */
struct account *book_open(struct book *book, const char *labels);
/* Frees an account, and moves the last one into its place. */
void book_close(struct book *book, size_t position);
void book_free(struct book *book);

#endif
