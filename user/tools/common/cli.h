/* SPDX-License-Identifier: MIT */
/* The options that the commands share, and opening the monitor as they ask. */
#ifndef COMMON_CLI_H
#define COMMON_CLI_H

#include <argp.h>

#include "base/vec.h"
#include "common/message.h"
#include "drmscope.h"

/* What the shared options have set. A zeroed one is ready for use. */
struct cli {
	struct drmscope_options options;
	VEC(const char *) devices;
	bool verbose;
	bool error_shown; /* by the library, for the call that has just failed */
};

/* Children for a command's parser. Their input is its struct cli. */
extern const struct argp cli_pin_argp;	    /* --pin-dir, --verbose */
extern const struct argp cli_monitor_argp;  /* those, and -d, --sysroot, --cgroup-root */
extern const struct argp cli_sampling_argp; /* those, and --block-rate */

/* Parses a command's arguments, or exits with EXIT_USAGE after one line on what is wrong. */
void cli_parse(const struct argp *argp, int argc, char **argv, void *input);

/* These parse an option's value, or exit as cli_usage_error() does. */
uint64_t cli_number(const char *option, const char *text, uint64_t least, uint64_t most);
uint64_t cli_duration_ns(const char *option, const char *text, uint64_t least_ns);

/* Says why a library call failed, unless the library has done so. Returns EXIT_FAILURE. */
int cli_failed(struct cli *cli, const char *what, int err);

/* Opens the monitor on the chosen cards. Returns an exit status, having said what is wrong. */
int cli_open_monitor(struct cli *cli, struct drmscope **monitor);

/* For a command that runs for long and starts no other, since children would inherit it. */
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
