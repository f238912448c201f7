/* SPDX-License-Identifier: MIT */
/*
 * What each NVIDIA card's own counter showed during a run, and which processes the card listed.
 * They tell whether the traced jobs are all of the command's work, and whether it had the card to
 * itself.
 */
#ifndef SESSION_NVIDIA_CARDS_H
#define SESSION_NVIDIA_CARDS_H

#include "common/values.h"
#include "stats/series.h"

struct nvidia_card {
	const char *id;
	struct figure counted; /* its busy time since the run began */
	bool is_sampled;       /* that comes from NVML's samples, not from the hardware's counter */
	bool busy_before, busy_after; /* while the command was not running */

	/* private: */
	VEC(struct card_user) users;
	const char *why_no_users; /* NULL if its processes could always be listed */
	uint64_t before_ns, total_ns, marked_ns;
	double doubt_ns; /* how wrong long intervals may have made `counted` */
	bool is_suspended, has_answered;
};

/* A zeroed one is empty. */
struct nvidia_cards {
	struct arena arena; /* owns every text that the functions below return */
	VEC(struct nvidia_card) cards;
	const char *why_not_injected; /* NULL if it was */
	uint64_t began_ns;
};

void nvidia_cards_free(struct nvidia_cards *cards);
/* The card of a snapshot's @device, or NULL if it is not one of them. */
struct nvidia_card *nvidia_cards_find(const struct nvidia_cards *cards,
				      const struct drmscope_record *device);
/* Adds a snapshot. @reaper is the ancestor of the command's processes, or 0 to begin a new run. */
void nvidia_cards_add(struct nvidia_cards *cards, const struct drmscope *monitor,
		      const struct drmscope_record *report, pid_t reaper);

/* Whether NVML has yet to give its first answers for some card. */
bool nvidia_cards_are_starting(const struct nvidia_cards *cards);
/* How long work takes to reach every counter; 0 if there is no counter to wait for. */
uint64_t nvidia_cards_lag_ns(const struct nvidia_cards *cards);
/* Call these two when the counters have caught up with the command, and half a lag later. */
void nvidia_cards_mark(struct nvidia_cards *cards);
void nvidia_cards_check_idle(struct nvidia_cards *cards);

/*
 * The rest are for the end of a run. @traced is the watch's report, or NULL. Those that return a
 * text return NULL if there is no such reason.
 */

/* The part of @traced that is about @card, or NULL if it had no jobs. */
const struct drmscope_record *nvidia_card_jobs(const struct nvidia_card *card,
					       const struct drmscope_record *traced);
/* Whether the counter shows more than an idle card's does. */
bool nvidia_card_worked(const struct nvidia_cards *cards, const struct nvidia_card *card);
/* Whether there is any sign that the command used the card. */
bool nvidia_card_was_used(struct nvidia_cards *cards, const struct nvidia_card *card,
			  const struct drmscope_record *traced);
const char *nvidia_card_why_shared(struct nvidia_cards *cards, const struct nvidia_card *card,
				   const struct drmscope_record *traced);
/* Why the card's jobs may show more time than the command had. */
const char *nvidia_card_why_upper_bound(struct nvidia_cards *cards, const struct nvidia_card *card,
					const struct drmscope_record *traced);
/* Why the traced jobs may not be all of the command's work on NVIDIA's cards. */
const char *nvidia_cards_why_incomplete(struct nvidia_cards *cards,
					const struct drmscope_record *traced);

#endif
