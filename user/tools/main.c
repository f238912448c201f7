// SPDX-License-Identifier: MIT
#include <locale.h>

#include "common/cli.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "top", top_main, "show a live view in the terminal" },
	{ "stat", stat_main, "print a report at each interval" },
	{ "why", why_main, "say where a program's time went, and who was in its way" },
	{ "list", list_main, "list the cards, and whether each is supported" },
	{ "info", info_main, "print every property of a card" },
	{ "doctor", doctor_main, "check each source, and say how to fix it" },
	{ "capture", capture_main, "save the files that drmscope reads, for --sysroot" },
	{ "run", run_main, "run a command and report its GPU cost" },
	{ "gate", gate_main, "pass or fail a command on its GPU cost" },
	{ "compare", compare_main, "compare two saved results of run or gate" },
	{ "mark", mark_main, "begin a phase, from inside a measured command" },
	{ "record", record_main, "write a Perfetto trace of every job" },
	{ "serve", serve_main, "export metrics to Prometheus, and record their history" },
	{ "usage", usage_main, "show who used the GPUs in a period" },
	{ "attach", attach_main, "keep counting in the kernel, with no process left running" },
	{ "detach", detach_main, "stop that, and discard the counts" },
};

static int print_help(void)
{
	puts("Usage: drmscope COMMAND [OPTION...]\n"
	     "Show how busy each GPU is, who used it and who had to wait.\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-8s %s\n", commands[i].name, commands[i].summary);
	puts("\n`drmscope help COMMAND` lists a command's options, with examples. With no\n"
	     "command, it is `top` on a terminal and `stat -n 1` elsewhere.");
	return cli_flush() ? EXIT_FAILURE : EXIT_SUCCESS;
}

static bool can_show_top(void)
{
#ifdef HAVE_NCURSESW
	const char *terminal = getenv("TERM");

	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && terminal && *terminal &&
	       !streq(terminal, "dumb");
#else
	return false;
#endif
}

static int print_one_report(int argc, char **argv)
{
	char *arguments[argc + 2];

	arguments[0] = "stat";
	arguments[1] = "-n1";
	memcpy(arguments + 2, argv + 1, argc * sizeof(*argv));
	return stat_main(argc + 1, arguments);
}

int main(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "-";

	/* Only for the widths of characters: numbers and messages are the same everywhere. */
	setlocale(LC_CTYPE, "");

	if (streq(word, "help") && argc > 2 && !streq(argv[2], "help")) {
		word = argv[1] = argv[2];
		argv[2] = "--help";
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (streq(word, commands[i].name))
			return commands[i].run(argc - 1, argv + 1);
	if (streq(word, "--help") || streq(word, "-h") || streq(word, "help"))
		return print_help();
	if (streq(word, "--version") || streq(word, "-V")) {
		puts("drmscope " DRMSCOPE_VERSION);
		return cli_flush() ? EXIT_FAILURE : EXIT_SUCCESS;
	}
	if (word[0] != '-' || argc < 1)
		cli_usage_error("there is no command '%s'; `drmscope --help` lists them", word);
	if (!can_show_top())
		return print_one_report(argc, argv);
	argv[0] = "top";
	return top_main(argc, argv);
}
