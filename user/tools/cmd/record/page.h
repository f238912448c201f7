/* SPDX-License-Identifier: MIT */
#ifndef CMD_RECORD_PAGE_H
#define CMD_RECORD_PAGE_H

#include "drmscope.h"

/*
 * What the page of `record` shows: all the machine's work, for any length of time, in bounded
 * memory. Check the path with output_file_check() first, and then:
 *
 *	recording = html_recording_new(argv);
 *	after each drmscope_snapshot():		html_recording_add_report(recording, report);
 *	for each job of drmscope_watch_poll():	html_recording_add_job(recording, job);
 *	err = html_recording_write(recording, path, drmscope_watch_dropped(watch));
 *	html_recording_free(recording);
 *
 * The page's time runs from the first report to the last, so add one at each end. Nothing that is
 * passed in is kept. The functions that return nothing accept a NULL @recording, and if memory runs
 * out in one of them it is html_recording_write() that says so.
 */
struct html_recording;

/* @argv is the command, or NULL if there is none. Returns NULL if memory ran out. */
struct html_recording *html_recording_new(char *const *argv);
void html_recording_free(struct html_recording *recording);

void html_recording_add_report(struct html_recording *recording,
			       const struct drmscope_record *report);
/* Every job counts, whether or not it is `watched`. */
void html_recording_add_job(struct html_recording *recording, const struct drmscope_job *job);
/* No job will be added, whatever the reports count. @why must last as long as @recording. */
void html_recording_omit_jobs(struct html_recording *recording, const char *why);
/* A sentence for the top of the page, such as why the recording ended. Repeats are left out. */
void html_recording_add_note(struct html_recording *recording, const char *note);

/*
 * Replaces @path with the page of all that has been added; it may be called again later.
 * @dropped_jobs is how many jobs never reached html_recording_add_job(). Returns 0 or -errno.
 */
int html_recording_write(struct html_recording *recording, const char *path, uint64_t dropped_jobs);

#endif
