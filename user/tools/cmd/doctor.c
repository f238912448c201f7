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

struct heading {
	char device[256]; /* of the check printed last */
};

static void print_text(void *context, const struct drmscope_check *check)
{
	struct heading *heading = context;
	char safe[4096];

	if (check->device && !streq(heading->device, check->device)) {
		copy_text(heading->device, sizeof(heading->device), check->device);
		printf("\n%s\n", text_escape(safe, sizeof(safe), check->device));
	}
	printf("  %-13s %-12s %s\n", check->source, statuses[check->status],
	       text_escape(safe, sizeof(safe), check->detail));
	if (check->remedy)
		printf("  %-13s %-12s %s\n", "", "remedy:", check->remedy);
}

static void write_member(struct json_writer *json, const char *key, const char *text)
{
	json_key(json, key);
	if (text)
		json_string(json, text);
	else
		json_literal(json, "null");
}

static void print_json(void *context, const struct drmscope_check *check)
{
	bool works = check->status == DRMSCOPE_CHECK_WORKS;
	struct json_writer *json = context;

	json_open(json, '{');
	write_member(json, "source", check->source);
	write_member(json, "device", check->device);
	write_member(json, "status", statuses[check->status]);
	write_member(json, "reason", works ? NULL : drmscope_reason_name(check->reason));
	write_member(json, "detail", check->detail);
	write_member(json, "remedy", check->remedy);
	json_close(json, '}');
}

static int check_as_json(const struct drmscope *monitor)
{
	struct json_writer json = { .out = stdout };
	int err;

	json_open(&json, '{');
	json_put_u64(&json, "schema", 1);
	json_key(&json, "checks");
	json_open(&json, '[');
	err = drmscope_check_sources(monitor, print_json, &json);
	json_close(&json, ']');
	json_close(&json, '}');
	putchar('\n');
	return err;
}

static int check_as_text(const struct drmscope *monitor)
{
	struct heading heading = { 0 };

	puts("All cards");
	return drmscope_check_sources(monitor, print_text, &heading);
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
	struct device_command command = { 0 };
	struct drmscope *monitor;
	int status;

	device_command_parse(&command, "Try each source, and say how to fix one that fails.", argc,
			     argv);
	if (!command.cli.options.sysroot && bpf_kills())
		command.cli.options.flags |= DRMSCOPE_BPF_KILLS;
	status = device_command_open(&command, &monitor);
	if (status)
		return status;
	return device_command_finish(
		&command, monitor, command.json ? check_as_json(monitor) : check_as_text(monitor));
}
