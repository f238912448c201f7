/* SPDX-License-Identifier: MIT */
/* The options that the commands share, and opening the monitor as they ask. */
#ifndef COMMON_CLI_H
#define COMMON_CLI_H

#include <errno.h>
#include <stdio.h>

#include "common/options.h"
#include "drmscope.h"

/* What the shared options have set. */
struct cli {
	struct drmscope_options options;
	const char *sysroot_name; /* as it was given; a capture's file is unpacked elsewhere */
	word_list devices;
	bool verbose;
	bool keeps_errors; /* store errors without printing them, and skip the library's advice */
	bool error_shown;  /* the library has described the error of the call that just failed */
	char error[1024];  /* the latest one */
};

/* Which of the shared options a command has. */
enum cli_shared {
	CLI_PINS,     /* --pin-dir, --verbose */
	CLI_MONITOR,  /* those, and -d, --sysroot, --cgroup-root */
	CLI_SAMPLING, /* those, and --block-rate */
};

/* For `hidden`, in a command that counts nothing. */
#define CLI_COUNTING_OPTIONS "--pin-dir --verbose --cgroup-root "

/* As options_parse(), but it adds the @shared options, and initialises @cli from them. */
char **cli_parse(struct cli *cli, enum cli_shared shared, const struct cli_syntax *syntax, int argc,
		 char **argv);

/* Reports why a library call failed, unless the library already has. Returns EXIT_FAILURE. */
int cli_failed(struct cli *cli, const char *what, int err);

/* As drmscope_open(), but it first unpacks a --sysroot that is a file. Returns 0, or 1 as above. */
int cli_open(struct cli *cli, struct drmscope **monitor);
/* Reports that there is no card, and returns 1. */
int cli_no_card(struct cli *cli);
/* Opens the monitor on the chosen cards and returns 0, or reports an error and returns 1. */
int cli_open_monitor(struct cli *cli, struct drmscope **monitor);

/* For a long-running command that starts no child, since a child would inherit the setting. */
void cli_refuse_huge_pages(void);
/* For such a command to call after each snapshot: returns freed memory to the system. */
void cli_trim_heap(void);

/* Each takes the arguments from its own name on, and returns the exit status. */
int stat_main(int argc, char **argv);
int top_main(int argc, char **argv);
int why_main(int argc, char **argv);
int list_main(int argc, char **argv);
int info_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int capture_main(int argc, char **argv);
int run_main(int argc, char **argv);
int gate_main(int argc, char **argv);
int compare_main(int argc, char **argv);
int mark_main(int argc, char **argv);
int record_main(int argc, char **argv);
int serve_main(int argc, char **argv);
int usage_main(int argc, char **argv);
int attach_main(int argc, char **argv);
int detach_main(int argc, char **argv);

#endif
