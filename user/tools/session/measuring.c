// SPDX-License-Identifier: MIT
#include "session/measuring.h"

#include <limits.h>

#include "base/clock.h"
#include "common/values.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

#define say(measuring, ...) series_printf(&(measuring)->result.series, __VA_ARGS__)

enum {
	OPTION_SCOPE = 0x200,
	OPTION_CGROUP,
	OPTION_USER,
	OPTION_TIMEOUT,
	OPTION_EXPORT_JSON,
	OPTION_EXPORT_HTML
};

static const struct argp_option options[] = {
	{ "scope", OPTION_SCOPE, "SCOPE", 0,
	  "What to count: the command's tree, our cgroup, or an estimate for the whole device", 0 },
	{ "cgroup", OPTION_CGROUP, "PATH", 0, "Also count this cgroup's subtree; repeatable", 0 },
	{ "user", OPTION_USER, "NAME", 0, "Run the command as this user", 0 },
	{ "timeout", OPTION_TIMEOUT, "DURATION", 0, "Kill a run that takes longer", 0 },
	{ "export-json", OPTION_EXPORT_JSON, "FILE", 0, "Write the result as JSON", 0 },
	{ "export-html", OPTION_EXPORT_HTML, "FILE", 0, "Write a web page with charts", 0 },
	{ 0 },
};

static enum scope scope_named(const char *name)
{
	for (enum scope scope = 0; scope < SCOPE_KINDS; scope++)
		if (streq(name, scope_names[scope]))
			return scope;
	cli_usage_error("--scope takes tree, cgroup or device, not '%s'", name);
}

/* A cgroup may also be given by its directory. */
static const char *cgroup_named(const char *name)
{
	const char *below = after_prefix(name, CGROUP_MOUNT "/");

	/* An empty one, as from an unset variable, would take in every neighbour. */
	if (!*name)
		cli_usage_error("--cgroup takes a path, not an empty string");
	return below ? below : name;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct measuring *measuring = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &measuring->cli;
		return 0;
	case OPTION_SCOPE:
		measuring->scope = scope_named(argument);
		measuring->scope_given = true;
		return 0;
	case OPTION_CGROUP:
		return vec_append(&measuring->cgroups, cgroup_named(argument)) ? 0 : ENOMEM;
	case OPTION_USER:
		measuring->user = argument;
		return 0;
	case OPTION_TIMEOUT:
		measuring->meter.timeout_ns = cli_duration_ns("--timeout", argument, NS_PER_MS);
		return 0;
	case OPTION_EXPORT_JSON:
		measuring->json_path = argument;
		return 0;
	case OPTION_EXPORT_HTML:
		measuring->html_path = argument;
		measuring->result.timeline = measuring->meter.timeline = &measuring->timeline;
		return 0;
	case ARGP_KEY_ARG:
		cli_usage_error("put -- before the command, as in `%s -- %s`", state->name,
				argument);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp measuring_argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "-- COMMAND [ARG...]",
	.children = (const struct argp_child[]){ { .argp = &cli_monitor_argp }, { 0 } },
};

/* Errors become part of our own verdict, and advice is about what `stat` would lack. */
static void keep_error(void *context, enum drmscope_log_level level, const char *message)
{
	struct measuring *measuring = context;

	if (level == DRMSCOPE_LOG_ERROR)
		copy_text(measuring->library_error, sizeof(measuring->library_error), message);
	else if (measuring->cli.verbose)
		cli_say("%s", message);
}

void measuring_parse(const struct argp *argp, int argc, char **argv, void *input,
		     struct measuring *measuring)
{
	int own = 1;

	while (own < argc && !streq(argv[own], "--"))
		own++;
	measuring->argv = argv + own + 1;
	measuring->meter.launcher.signal_fd = -1;
	cli_parse(argp, own, argv, input);
	if (own + 1 >= argc)
		cli_usage_error("%s needs a command: drmscope %s [OPTION...] -- COMMAND", argv[0],
				argv[0]);
	if (measuring->scope == SCOPE_DEVICE && measuring->cgroups.count)
		cli_usage_error(
			"--scope device counts everyone already, so --cgroup cannot add to it");
	measuring->cli.options.log = keep_error;
	measuring->cli.options.log_context = measuring;
	measuring_describe(measuring, &measuring->result.series, measuring->argv);
}

void measuring_describe(const struct measuring *measuring, struct series *series, char *const *argv)
{
	series_describe(series, argv);
	series->scope = measuring->scope;
}

static const char *library_error(struct measuring *measuring, int err)
{
	return measuring->library_error[0] ? measuring->library_error : strerror(-err);
}

static int list_cards(struct measuring *measuring)
{
	struct arena *arena = &measuring->result.series.arena;
	const struct drmscope_record *report;
	int err = drmscope_snapshot(measuring->meter.monitor, &report);

	if (err)
		return err;
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		const struct run_card card = {
			.id = arena_strdup(arena, text_or_null(device, DRMSCOPE_ID)),
			.name = arena_strdup(arena, text_or_null(device, DRMSCOPE_NAME)),
			.driver = arena_strdup(arena, text_or_null(device, DRMSCOPE_DRIVER)),
		};

		if (!vec_append(&measuring->cards, card) ||
		    (measuring->cli.devices.count && !vec_append(&measuring->card_ids, card.id)))
			return -ENOMEM;
	}
	return 0;
}

static const char *open_monitor(struct measuring *measuring)
{
	int err = drmscope_open(&measuring->cli.options, &measuring->meter.monitor);

	if (err)
		return library_error(measuring, err);
	if (!drmscope_device_count(measuring->meter.monitor))
		return "no GPU found: /sys/class/drm lists no card";
	vec_for_each(name, &measuring->cli.devices)
		if (drmscope_select_device(measuring->meter.monitor, *name))
			return say(measuring, "no device '%s'; `drmscope list` shows them", *name);
	err = list_cards(measuring);
	return err ? library_error(measuring, err) : NULL;
}

static const char *open_tally(struct measuring *measuring)
{
	const struct drmscope_options *library = &measuring->cli.options;
	const struct tally_cgroups cgroups = {
		.own = measuring->scope == SCOPE_CGROUP,
		.paths = &measuring->cgroups,
		.paths_are_hosts = library->cgroup_root,
	};
	struct meter *meter = &measuring->meter;
	int err = tally_open_watch(meter->monitor, &cgroups, &meter->tally);
	bool has_totals;

	if (!err)
		return NULL;
	if (err != -ENOTSUP)
		return library_error(measuring, err);
	has_totals = !library->sysroot &&
		     !tally_open_totals(library->pin_dir ? library->pin_dir : DRMSCOPE_PIN_DIR,
					&cgroups, &measuring->card_ids, &meter->tally);
	if (!has_totals)
		return say(measuring,
			   "jobs cannot be counted: %s; for work that bypasses the scheduler, "
			   "--scope device gives an estimate",
			   library_error(measuring, err));
	if (measuring->scope == SCOPE_CGROUP)
		return NULL;
	if (measuring->scope_given)
		return "a tree cannot be followed where bpf() is denied; --scope cgroup works here";
	measuring->scope = measuring->result.series.scope = SCOPE_CGROUP;
	result_note(&measuring->result,
		    "bpf() is denied here, so the whole cgroup is measured, as by --scope cgroup");
	return NULL;
}

const char *measuring_open(struct measuring *measuring)
{
	struct launcher *launcher = &measuring->meter.launcher;
	int err = measuring->user ? launcher_set_user(launcher, measuring->user) : 0;
	const char *fault;

	if (err)
		return say(measuring, "--user %s: %s", measuring->user,
			   err == -ENOENT ? "there is no such user" : strerror(-err));
	fault = open_monitor(measuring);
	if (!fault && measuring->scope != SCOPE_DEVICE)
		fault = open_tally(measuring);
	if (!fault && (err = launcher_catch_signals(launcher)))
		fault = say(measuring, "catching signals: %s", strerror(-err));
	return fault;
}

void measuring_close(struct measuring *measuring)
{
	struct meter *meter = &measuring->meter;

	if (meter->tally)
		meter->tally->ops->close(meter->tally);
	drmscope_close(meter->monitor);
	launcher_free(&meter->launcher);
	vec_free(&measuring->cli.devices);
	vec_free(&measuring->cgroups);
	vec_free(&measuring->card_ids);
	vec_free(&measuring->cards);
	timeline_free(&measuring->timeline);
	result_free(&measuring->result);
}

static const char *describe_error(int error)
{
	switch (error) {
	case ESTALE:
		return "the counting was detached";
	case ETIME:
		return "drmscope was stopped for so long that its watch expired";
	case EINPROGRESS:
		return "the command's last jobs did not end";
	case ECHILD:
		return "the process that adopts the command's orphans was killed";
	default:
		return strerror(error);
	}
}

const char *measuring_explain(struct measuring *measuring, const char *program,
			      const struct exit_info *ending)
{
	if (ending->setup_error == EPERM && measuring->user)
		return say(measuring, "only root can run a command as %s", measuring->user);
	if (ending->setup_error)
		return say(measuring, "running %s: %s", program,
			   describe_error(ending->setup_error));
	if (ending->exec_error)
		return say(measuring, "cannot run %s: %s", program, strerror(ending->exec_error));
	if (ending->measure_error)
		return say(measuring, "the measurement is incomplete: %s",
			   describe_error(ending->measure_error));
	return NULL;
}
