// SPDX-License-Identifier: MIT
/* The checks of the sources that all cards share. */
#include <errno.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "device/topology.h"
#include "jobs/drm_sched/pins.h"
#include "monitor/doctor.h"

#define INITIAL_PID_NAMESPACE "pid:[4026531836]"

#define SECCOMP_REMEDY                                                                             \
	"allow bpf() in the seccomp profile (Docker: `--cap-add BPF --cap-add PERFMON`; systemd: " \
	"`SystemCallFilter=bpf`), or read the `totals` that `drmscope attach` pins on the host"
#define PRIVILEGE_REMEDY                                                                 \
	"run as root; or `setcap cap_bpf,cap_perfmon+ep` on drmscope; or have root run " \
	"`drmscope attach --group GROUP` for a group of yours"

static bool has_line(const char *path, const char *line)
{
	char text[8192];

	return !read_text_file(text, sizeof(text), "%s", path) && strstr(text, line);
}

/*
 * The kernel checks the size of a call before the caller's rights, so any other answer is a
 * filter's. Since a filter may kill instead of answering, a child asks.
 */
static bool seccomp_denies_bpf(void)
{
	int status;
	pid_t pid;

	if (!has_line("/proc/self/status", "\nSeccomp:\t2"))
		return false;
	pid = fork();
	if (!pid) {
		prctl(PR_SET_DUMPABLE, 0);
		syscall(SYS_bpf, -1, NULL, UINT32_MAX);
		_exit(errno != E2BIG && errno != EINVAL);
	}
	return pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status;
}

static bool has_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, data) &&
	       data[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static bool is_mounted(const char *path, unsigned long magic)
{
	struct statfs fs;

	return !statfs(path, &fs) && (unsigned long)fs.f_type == magic;
}

static bool has_kfd(const struct card *card)
{
	return card->traits.has_kfd;
}

static bool any_card(const struct drmscope *monitor, bool (*test)(const struct card *card))
{
	vec_for_each(card, &monitor->cards)
		if (test(card))
			return true;
	return false;
}

static bool is_scheduled(const struct card *card)
{
	return card->traits.kind == CARD_SCHEDULED;
}

/* Returns whether the pins can be read. */
static bool check_pins(const struct checker *checker)
{
	const char *dir = checker->monitor->tracing.pin_dir;
	struct objects objects;
	struct unavailable why;
	int err = pins_open(dir, &objects, &why);

	objects_close(&objects);
	if (!err)
		check_report(checker, "pins", DRMSCOPE_VALID, NULL, "counting is pinned in %s",
			     dir);
	else if (err == -EPROTO)
		check_report(checker, "pins", why.reason, "as root, `drmscope attach --replace`",
			     "%s", why.detail);
	else if (err != -ENOENT)
		check_report(checker, "pins", why.reason,
			     "have root run `drmscope attach --group GROUP` for a group of yours",
			     "%s", why.detail);
	else if (streq(dir, DRMSCOPE_PIN_DIR) && !is_mounted("/sys/fs/bpf", BPF_FS_MAGIC))
		check_report(checker, "pins", DRMSCOPE_NO_SUCH_READING,
			     "as root, `mount -t bpf bpf /sys/fs/bpf` and `drmscope attach`",
			     "no BPF file system is mounted at /sys/fs/bpf");
	else
		check_report(
			checker, "pins", DRMSCOPE_NO_SUCH_READING, NULL,
			"nothing is pinned in %s; as root, `drmscope attach` pins the counting",
			dir);
	return !err;
}

static const char *loading_remedy(const struct checker *checker, const struct unavailable *why)
{
	if (why->reason == DRMSCOPE_PERMISSION_DENIED)
		return has_line("/sys/kernel/security/lockdown", "[confidentiality]") ?
			       "boot with `lockdown=integrity`, since confidentiality bars tracing" :
			       PRIVILEGE_REMEDY;
	if (why->reason == DRMSCOPE_NO_SUCH_READING && !any_card(checker->monitor, is_scheduled))
		return NULL;
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return "use a kernel with CONFIG_DEBUG_INFO_BTF=y and CONFIG_BPF_EVENTS=y";
	return "use a kernel with CONFIG_BPF_EVENTS=y and CONFIG_TRACEPOINTS=y; if this is one, "
	       "report what `drmscope doctor --verbose` prints";
}

static void check_scheduler(const struct checker *checker)
{
	struct objects objects;
	struct unavailable why;

	if (seccomp_denies_bpf()) {
		check_report(checker, "pins", DRMSCOPE_PERMISSION_DENIED, SECCOMP_REMEDY,
			     "a seccomp filter denies bpf(), which opens them");
		check_report(checker, "scheduler", DRMSCOPE_PERMISSION_DENIED, SECCOMP_REMEDY,
			     "a seccomp filter denies bpf()");
	} else if (check_pins(checker)) {
		check_report(checker, "scheduler", DRMSCOPE_VALID, NULL,
			     "its counts are read from the pins");
	} else if (objects_load(&objects, false, &checker->monitor->log, &why)) {
		check_report(checker, "scheduler", why.reason, loading_remedy(checker, &why), "%s",
			     why.detail);
	} else {
		objects_close(&objects);
		check_report(checker, "scheduler", DRMSCOPE_VALID, NULL,
			     "the BPF programs load and attach");
	}
	if (schedulers_are_rivals())
		check_report(checker, "amd_sched", DRMSCOPE_QUERY_FAILED,
			     "use either AMD's DKMS driver or the kernel's drivers, not both",
			     "both gpu_sched and amd_sched are loaded, and only one can be traced");
}

static void check_fdinfo(const struct checker *checker)
{
	char namespace[64] = "";

	if (access("/proc/self/fdinfo", R_OK))
		check_report(checker, "fdinfo", DRMSCOPE_QUERY_FAILED, "`mount -t proc proc /proc`",
			     "/proc/self/fdinfo: %s", strerror(errno));
	else if (readlink("/proc/self/ns/pid", namespace, sizeof(namespace) - 1) > 0 &&
		 !streq(namespace, INITIAL_PID_NAMESPACE))
		check_report(
			checker, "fdinfo", DRMSCOPE_PERMISSION_DENIED,
			"share the host's pids (Docker: `--pid host`; Kubernetes: `hostPID: true`)",
			"only the processes of this pid namespace can be seen");
	else if (!has_capability(CAP_SYS_PTRACE))
		check_report(checker, "fdinfo", DRMSCOPE_PERMISSION_DENIED,
			     "run as root, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
			     "only this user's processes can be seen");
	else
		check_report(checker, "fdinfo", DRMSCOPE_VALID, NULL, "every process can be seen");
}

static void check_debugfs(const struct checker *checker)
{
	if (!is_mounted("/sys/kernel/debug", DEBUGFS_MAGIC))
		check_report(checker, "debugfs", DRMSCOPE_NO_SUCH_READING,
			     "as root, `mount -t debugfs none /sys/kernel/debug`; the kernel needs "
			     "CONFIG_DEBUG_FS=y",
			     "it is not mounted");
	else if (!access("/sys/kernel/debug/dri", R_OK | X_OK))
		check_report(checker, "debugfs", DRMSCOPE_VALID, NULL,
			     "gives clients, and rings that hung before counting began");
	else if (errno == ENOENT)
		check_report(checker, "debugfs", DRMSCOPE_NO_SUCH_READING, NULL,
			     "no DRM driver has files there");
	else
		check_report(checker, "debugfs", DRMSCOPE_PERMISSION_DENIED,
			     "run as root, or with CAP_DAC_READ_SEARCH",
			     "/sys/kernel/debug may not be entered");
}

static void check_kfd(const struct checker *checker)
{
	const struct drmscope *monitor = checker->monitor;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" TOPOLOGY_DIR, monitor->root);
	if (!access(path, R_OK))
		check_report(checker, "kfd", DRMSCOPE_VALID, NULL,
			     "gives ROCm's processes, and the cards' partitions");
	else if (errno != ENOENT)
		check_report(checker, "kfd", DRMSCOPE_PERMISSION_DENIED, "run as root", "%s: %s",
			     path, strerror(errno));
	else if (!monitor->root[0] && any_card(monitor, has_kfd))
		check_report(checker, "kfd", DRMSCOPE_NO_SUCH_READING, NULL,
			     "there is none, and so no ROCm work; it needs CONFIG_HSA_AMD=y");
	else
		check_report(checker, "kfd", DRMSCOPE_NO_SUCH_READING, NULL,
			     "there is no /sys/class/kfd");
}

void check_system(const struct checker *checker)
{
	static const char *const live_only[] = { "pins", "scheduler", "fdinfo", "debugfs" };
	const struct drmscope *monitor = checker->monitor;

	if (monitor->cards.count)
		check_report(checker, "cards", DRMSCOPE_VALID, NULL, "%zu found",
			     monitor->cards.count);
	else
		check_report(
			checker, "cards", DRMSCOPE_NO_CARD,
			"load the card's driver (`lspci -k` names it); in a container, mount /sys",
			"%s/sys/class/drm lists no card", monitor->root);

	for (size_t i = 0; i < ARRAY_SIZE(live_only) && monitor->root[0]; i++)
		checker->visit(checker->context,
			       &(struct drmscope_check){
				       .source = live_only[i],
				       .status = DRMSCOPE_CHECK_SKIPPED,
				       .reason = DRMSCOPE_NO_SUCH_READING,
				       .detail = "a capture does not show whether it works",
			       });
	if (!monitor->root[0]) {
		check_scheduler(checker);
		check_fdinfo(checker);
		check_debugfs(checker);
	}
	check_kfd(checker);
}
