// SPDX-License-Identifier: MIT
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/json_writer.h"
#include "base/text.h"
#include "cmd/devices.h"

static const char *const statuses[] = {
	[DRMSCOPE_CHECK_WORKS] = "works",
	[DRMSCOPE_CHECK_FAILS] = "fails",
	[DRMSCOPE_CHECK_NOT_OFFERED] = "not_offered",
	[DRMSCOPE_CHECK_SKIPPED] = "skipped",
};

#define ID_BYTES 256

static void print_text(void *context, const struct drmscope_check *check)
{
	char *last_device = context;
	char safe[4096];

	if (check->device && !streq(last_device, check->device)) {
		copy_text(last_device, ID_BYTES, check->device);
		printf("\n%s\n", text_escape(safe, sizeof(safe), check->device));
	}
	printf("  %-13s %-12s %s\n", check->source, statuses[check->status],
	       text_escape(safe, sizeof(safe), check->detail));
	if (check->remedy)
		printf("  %-13s %-12s %s\n", "", "remedy:", check->remedy);
}

static void print_json(void *context, const struct drmscope_check *check)
{
	bool works = check->status == DRMSCOPE_CHECK_WORKS;
	struct json_writer *json = context;

	json_open(json, '{');
	json_put_text(json, "source", check->source);
	json_put_text(json, "device", check->device);
	json_put_text(json, "status", statuses[check->status]);
	json_put_text(json, "reason", works ? NULL : drmscope_reason_name(check->reason));
	json_put_text(json, "detail", check->detail);
	json_put_text(json, "remedy", check->remedy);
	json_close(json, '}');
}

static int check_as_json(const struct drmscope *monitor)
{
	struct json_writer json = { .out = stdout };
	int err;

	json_open(&json, '{');
	json_put_u64(&json, "schema", 1);
	json_put_open(&json, "checks", '[');
	err = drmscope_check_sources(monitor, print_json, &json);
	json_close(&json, ']');
	json_close(&json, '}');
	putchar('\n');
	return err;
}

static int check_as_text(const struct drmscope *monitor)
{
	char last_device[ID_BYTES] = "";

	puts("All cards");
	return drmscope_check_sources(monitor, print_text, last_device);
}

/* Only a child can find out whether a seccomp filter kills callers of bpf(). */
static bool bpf_kills(void)
{
	pid_t pid = fork();
	int status;

	if (!pid) {
		prctl(PR_SET_DUMPABLE, 0);
		syscall(SYS_bpf, -1, NULL, UINT32_MAX);
		_exit(0);
	}
	return pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid &&
	       WIFSIGNALED(status);
}

int doctor_main(int argc, char **argv)
{
	const struct cli_syntax syntax = {
		.doc = "Try each source, and say how to fix one that fails.\v"
		       "Examples:\n"
		       "  drmscope doctor                     what works for this user\n"
		       "  sudo drmscope doctor -v             why the kernel refuses the BPF programs",
		.hidden = "--cgroup-root ",
	};
	struct device_command command;
	struct drmscope *monitor;
	int status;

	device_command_parse(&command, syntax, argc, argv);
	if (!command.cli.options.sysroot && bpf_kills())
		command.cli.options.flags |= DRMSCOPE_BPF_KILLS;
	status = device_command_open(&command, &monitor);
	if (status)
		return status;
	return device_command_finish(
		&command, monitor, command.json ? check_as_json(monitor) : check_as_text(monitor));
}
