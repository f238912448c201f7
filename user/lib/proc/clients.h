/* SPDX-License-Identifier: MIT */
/* Finds the open files of each card, without looking through every process each time. */
#ifndef PROC_CLIENTS_H
#define PROC_CLIENTS_H

#include "device/card.h"
#include "proc/proc_scan.h"
#include "proc/process.h"

struct client_file {
	uint32_t pid;
	struct open_node node;
	bool recent;  /* it was opened since the scan before the one that found it */
	bool submits; /* the kernel has named this process as a user of the card */
	bool has_kfd; /* the process also has /dev/kfd open */
};

struct card_clients {
	const struct card *card;
	bool traced; /* so that `submitters` names each process that uses it */

	VEC(struct client_file) files; /* in order of pid and descriptor */
	bool grew;		       /* a process has been added; for the caller to clear */
	bool has_debugfs;
	bool scanned;
	pid_list in_debugfs; /* at the previous scan */
};

/* A zeroed one is ready for use. */
struct client_scan {
	VEC(struct card_clients *) cards;
	pid_list submitters; /* processes with jobs since the previous scan, once for each card */
	struct proc_scan processes;

	/* Kept only to save allocating them again. */
	pid_list pids;
	struct open_files files;
};

/*
 * Brings the files of each card up to date, and empties `submitters`. @is_ours tells which of this
 * process's descriptors the library opened, which are left out. Returns 0 or -ENOMEM.
 */
int client_scan_run(struct client_scan *scan, const struct proc_view *view, bool (*is_ours)(int fd),
		    uint64_t now_ns);
void client_scan_free(struct client_scan *scan);

const struct client_file *client_file_find(const struct card_clients *card, uint32_t pid, int fd);
void card_clients_free(struct card_clients *card);

#endif
