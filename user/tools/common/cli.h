/* SPDX-License-Identifier: MIT */
/* The options that the commands share, and opening the monitor as they ask. */
#ifndef COMMON_CLI_H
#define COMMON_CLI_H

#include <argp.h>

#include "base/vec.h"
#include "common/message.h"
#include "drmscope.h"

/* What the shared options have set. cli_parse() expects it zeroed. */
struct cli {
	struct drmscope_options options;
	VEC(const char *) devices;
	bool verbose;
	bool keeps_errors; /* store errors without printing them, and skip the library's advice */
	bool error_shown;  /* the library has described the error of the call that just failed */
	char error[1024];  /* the latest one */
};

/* Children for a command's parser. Their input is its struct cli. */
extern const struct argp cli_pin_argp;	    /* --pin-dir, --verbose */
extern const struct argp cli_monitor_argp;  /* those, and -d, --sysroot, --cgroup-root */
extern const struct argp cli_sampling_argp; /* those, and --block-rate */

/* Parses a command's arguments, or prints one line and exits with EXIT_USAGE. */
void cli_parse(const struct argp *argp, int argc, char **argv, void *input);
/* The same for the arguments before "--". Returns those after it, or NULL if there is no "--". */
char **cli_parse_before_command(const struct argp *argp, int argc, char **argv, void *input);

/* These parse an option's value, or exit as cli_usage_error() does. */
uint64_t cli_number(const char *option, const char *text, uint64_t least, uint64_t most);
uint64_t cli_duration_ns(const char *option, const char *text, uint64_t least_ns);

/* Reports why a library call failed, unless the library already has. Returns EXIT_FAILURE. */
int cli_failed(struct cli *cli, const char *what, int err);

/* Opens the monitor on the chosen cards and returns 0, or reports an error and returns 1. */
int cli_open_monitor(struct cli *cli, struct drmscope **monitor);

/* For a long-running command that starts no child, since a child would inherit the setting. */
void cli_refuse_huge_pages(void);
/* For such a command to call after each snapshot: returns freed memory to the system. */
void cli_trim_heap(void);

/* Each takes the arguments from its own name on, and returns the exit status. */
int stat_main(int argc, char **argv);
int top_main(int argc, char **argv);
int list_main(int argc, char **argv);
int info_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int capture_main(int argc, char **argv);
int run_main(int argc, char **argv);
int gate_main(int argc, char **argv);
int record_main(int argc, char **argv);
int serve_main(int argc, char **argv);
int attach_main(int argc, char **argv);
int detach_main(int argc, char **argv);

#endif
