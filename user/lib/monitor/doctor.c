// SPDX-License-Identifier: MIT
/* Tries each source once, and says how to fix one that fails. */
#include <errno.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "device/nvidia.h"
#include "device/topology.h"
#include "jobs/drm_sched/intel_hooks.h"
#include "jobs/drm_sched/kfd_probes.h"
#include "jobs/drm_sched/pins.h"
#include "monitor/monitor.h"
#include "sensor/sensor.h"

#define INITIAL_PID_NAMESPACE "pid:[4026531836]"

#define SECCOMP_REMEDY                                                                             \
	"allow bpf() in the seccomp profile (Docker: `--cap-add BPF --cap-add PERFMON`; systemd: " \
	"`SystemCallFilter=bpf`), or read the `totals` that `drmscope attach` pins on the host"
#define PRIVILEGE_REMEDY                                                                 \
	"run as root; or `setcap cap_bpf,cap_perfmon+ep` on drmscope; or have root run " \
	"`drmscope attach --group GROUP` for a group of yours"
#define PROBES_REMEDY                                                                          \
	"allow perf_event_open(), which on Debian takes CAP_SYS_ADMIN, and use a kernel with " \
	"CONFIG_KPROBE_EVENTS=y; pins that are older than the loaded amdgpu need "             \
	"`drmscope attach --replace`, which discards their totals"

#define INTEL_REMEDY                                                                           \
	"run as root, on a kernel with CONFIG_DEBUG_INFO_BTF_MODULES=y; if the card is newer " \
	"than the pins, run `drmscope attach --replace`, which discards their totals"

struct doctor {
	const struct drmscope *monitor;
	drmscope_check_fn visit;
	void *context;
	const char *device; /* the card being checked, or NULL */
};

/* Reports one source. Its status follows from @reason, and from whether there is a @remedy. */
PRINTF_LIKE(5, 6)
static void report(const struct doctor *doctor, const char *source, enum drmscope_reason reason,
		   const char *remedy, const char *format, ...)
{
	char detail[1024];
	struct drmscope_check check = {
		.source = source,
		.device = doctor->device,
		.status = remedy ? DRMSCOPE_CHECK_FAILS : DRMSCOPE_CHECK_NOT_OFFERED,
		.reason = reason,
		.detail = detail,
		.remedy = remedy,
	};
	va_list args;

	if (reason == DRMSCOPE_VALID)
		check.status = DRMSCOPE_CHECK_WORKS;
	else if (reason == DRMSCOPE_SUSPENDED)
		check.status = DRMSCOPE_CHECK_SKIPPED;
	va_start(args, format);
	vsnprintf(detail, sizeof(detail), format, args);
	va_end(args);
	doctor->visit(doctor->context, &check);
}

#define works(doctor, source, ...) report(doctor, source, DRMSCOPE_VALID, NULL, __VA_ARGS__)

static bool file_contains(const char *path, const char *part)
{
	char text[8192];

	return !read_text_file(text, sizeof(text), "%s", path) && strstr(text, part);
}

/* The kernel rejects this call's size before it checks privilege, so any other error is seccomp. */
static bool seccomp_denies_bpf(const struct drmscope *monitor)
{
	if (monitor->options.flags & DRMSCOPE_BPF_KILLS)
		return true;
	return file_contains("/proc/self/status", "\nSeccomp:\t2") &&
	       syscall(SYS_bpf, -1, NULL, UINT32_MAX) && errno != E2BIG && errno != EINVAL;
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

static bool any_card_is_scheduled(const struct drmscope *monitor)
{
	vec_for_each(card, &monitor->cards)
		if (card->traits.kind == CARD_SCHEDULED)
			return true;
	return false;
}

static void check_kfd_probes(const struct doctor *doctor, const struct state *state)
{
	if (access("/sys/class/kfd", F_OK))
		return;
	if (kfd_is_probed(state))
		works(doctor, "kfd_probes", "they see ROCm's short processes, and evictions");
	else
		report(doctor, "kfd_probes", DRMSCOPE_QUERY_FAILED, PROBES_REMEDY,
		       "KFD is not probed, so evictions are not counted, and a ROCm process that "
		       "lives between two reports is missed");
}

static void check_intel_hooks(const struct doctor *doctor, const struct state *state)
{
	unsigned int drivers = 0;

	vec_for_each(card, &doctor->monitor->cards)
		drivers |= intel_driver_of(card);
	if (drivers & ~state->flags & STATE_I915)
		report(doctor, "intel", DRMSCOPE_QUERY_FAILED, INTEL_REMEDY,
		       "i915 is not hooked, so a process that lives between two reports is missed");
	else if (drivers & ~state->flags)
		report(doctor, "intel", DRMSCOPE_QUERY_FAILED, INTEL_REMEDY,
		       "xe is not hooked, so processes' times are upper bounds");
	else if (drivers)
		works(doctor, "intel",
		      "gives each process's run time from the hardware's counters");
}

static void check_driver_hooks(const struct doctor *doctor, const struct objects *objects)
{
	struct state state;

	if (objects_read_state(objects, &state))
		return;
	check_kfd_probes(doctor, &state);
	check_intel_hooks(doctor, &state);
}

/* Returns whether the pins can be read. If so, it also reports what they count. */
static bool check_pins(const struct doctor *doctor)
{
	const char *dir = doctor->monitor->options.pin_dir;
	struct objects objects;
	struct unavailable why;
	int err = pins_open(dir, &objects, &why);

	if (!err)
		works(doctor, "pins", "counting is pinned in %s", dir);
	else if (err == -EPROTO)
		report(doctor, "pins", why.reason,
		       pins_layout(dir) == RELEASED_LAYOUT ?
			       "as root, `drmscope attach`" :
			       "as root, `drmscope attach --replace`, which discards their totals",
		       "%s", why.detail);
	else if (err != -ENOENT)
		report(doctor, "pins", why.reason,
		       "have root run `drmscope attach --group GROUP` for a group of yours", "%s",
		       why.detail);
	else if (streq(dir, DRMSCOPE_PIN_DIR) && !is_mounted("/sys/fs/bpf", BPF_FS_MAGIC))
		report(doctor, "pins", DRMSCOPE_NO_SUCH_READING,
		       "as root, `mount -t bpf bpf /sys/fs/bpf` and `drmscope attach`",
		       "no BPF file system is mounted at /sys/fs/bpf");
	else
		report(doctor, "pins", DRMSCOPE_NO_SUCH_READING, NULL,
		       "nothing is pinned in %s; as root, `drmscope attach` pins the counting",
		       dir);
	if (!err) {
		works(doctor, "scheduler", "its counts are read from the pins");
		check_driver_hooks(doctor, &objects);
	}
	objects_close(&objects);
	return !err;
}

static const char *loading_remedy(const struct doctor *doctor, const struct unavailable *why)
{
	if (why->reason == DRMSCOPE_PERMISSION_DENIED)
		return file_contains("/sys/kernel/security/lockdown", "[confidentiality]") ?
			       "boot with `lockdown=integrity`, since `confidentiality` forbids tracing" :
			       PRIVILEGE_REMEDY;
	if (why->reason == DRMSCOPE_NO_SUCH_READING && !any_card_is_scheduled(doctor->monitor))
		return NULL;
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return "use a kernel with CONFIG_DEBUG_INFO_BTF=y and CONFIG_BPF_EVENTS=y";
	return "use a kernel with CONFIG_BPF_EVENTS=y and CONFIG_TRACEPOINTS=y; if this is one, "
	       "report what `drmscope doctor --verbose` prints";
}

static void check_loading(const struct doctor *doctor)
{
	struct objects objects;
	struct unavailable why;

	if (objects_load(&objects, false, &doctor->monitor->log, &why)) {
		report(doctor, "scheduler", why.reason, loading_remedy(doctor, &why), "%s",
		       why.detail);
		return;
	}
	works(doctor, "scheduler", "the BPF programs load and attach");
	check_driver_hooks(doctor, &objects);
	objects_close(&objects);
}

static void check_scheduler(const struct doctor *doctor)
{
	if (seccomp_denies_bpf(doctor->monitor)) {
		report(doctor, "pins", DRMSCOPE_PERMISSION_DENIED, SECCOMP_REMEDY,
		       "a seccomp filter denies bpf(), which is needed to open them");
		report(doctor, "scheduler", DRMSCOPE_PERMISSION_DENIED, SECCOMP_REMEDY,
		       "a seccomp filter denies bpf()");
	} else if (!check_pins(doctor)) {
		check_loading(doctor);
	}
	if (schedulers_are_rivals())
		report(doctor, "amd_sched", DRMSCOPE_QUERY_FAILED,
		       "use either AMD's DKMS driver or the kernel's drivers, not both",
		       "both gpu_sched and amd_sched are loaded, and only one can be traced");
}

static void check_fdinfo(const struct doctor *doctor)
{
	char namespace[64] = "";

	if (access("/proc/self/fdinfo", R_OK))
		report(doctor, "fdinfo", DRMSCOPE_QUERY_FAILED, "`mount -t proc proc /proc`",
		       "/proc/self/fdinfo: %s", strerror(errno));
	else if (readlink("/proc/self/ns/pid", namespace, sizeof(namespace) - 1) > 0 &&
		 !streq(namespace, INITIAL_PID_NAMESPACE))
		report(doctor, "fdinfo", DRMSCOPE_PERMISSION_DENIED,
		       "share the host's pids (Docker: `--pid host`; Kubernetes: `hostPID: true`)",
		       "only the processes of this pid namespace can be seen");
	else if (!has_capability(CAP_SYS_PTRACE))
		report(doctor, "fdinfo", DRMSCOPE_PERMISSION_DENIED,
		       "run as root, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
		       "only this user's processes can be seen");
	else
		works(doctor, "fdinfo", "every process can be seen");
}

static void check_debugfs(const struct doctor *doctor)
{
	if (!is_mounted("/sys/kernel/debug", DEBUGFS_MAGIC))
		report(doctor, "debugfs", DRMSCOPE_NO_SUCH_READING,
		       "as root, `mount -t debugfs none /sys/kernel/debug`; the kernel needs "
		       "CONFIG_DEBUG_FS=y",
		       "it is not mounted");
	else if (!access("/sys/kernel/debug/dri", R_OK | X_OK))
		works(doctor, "debugfs",
		      "gives clients, and rings that hung before counting began");
	else if (errno == ENOENT)
		report(doctor, "debugfs", DRMSCOPE_NO_SUCH_READING, NULL,
		       "no DRM driver has files there");
	else
		report(doctor, "debugfs", DRMSCOPE_PERMISSION_DENIED,
		       "run as root, or with CAP_DAC_READ_SEARCH",
		       "/sys/kernel/debug may not be entered");
}

static void check_kfd(const struct doctor *doctor)
{
	const struct drmscope *monitor = doctor->monitor;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" TOPOLOGY_DIR, monitor->root);
	if (topology_count_hidden(monitor->root))
		report(doctor, "kfd", DRMSCOPE_PERMISSION_DENIED,
		       "allow reading and writing /dev/dri/renderD* in this container or unit",
		       "%s. ROCm's queues cannot be placed, so while there are any, a hidden card's "
		       "load is sampled, and is shared among the processes that have it open",
		       TOPOLOGY_IS_HIDDEN);
	else if (!access(path, R_OK))
		works(doctor, "kfd", "gives ROCm's processes, and the cards' partitions");
	else if (errno != ENOENT)
		report(doctor, "kfd", DRMSCOPE_PERMISSION_DENIED, "run as root", "%s: %s", path,
		       strerror(errno));
	else
		report(doctor, "kfd", DRMSCOPE_NO_SUCH_READING, NULL,
		       "there is no /sys/class/kfd, which ROCm needs (CONFIG_HSA_AMD=y)");
}

/* A server's display adapter has no load to show, and so does not count. */
static bool has_only_nvidia_cards(const struct drmscope *monitor)
{
	bool any = false;

	vec_for_each(card, &monitor->cards) {
		if (!card_has_api(card, API_NVML) && !card_shows_no_load(card))
			return false;
		if (card->traits.kind == CARD_SENSORS_ONLY)
			return false;
		any |= card_has_api(card, API_NVML);
	}
	return any;
}

static void check_system(const struct doctor *doctor)
{
	static const char *const live_only[] = { "pins", "scheduler", "fdinfo", "debugfs" };
	const struct drmscope *monitor = doctor->monitor;

	if (monitor->cards.count)
		works(doctor, "cards", "%zu found", monitor->cards.count);
	else
		report(doctor, "cards", DRMSCOPE_NO_CARD,
		       "load the card's driver (`lspci -k` names it); in a container, mount /sys",
		       "%s/sys/class/drm lists no card", monitor->root);

	for (size_t i = 0; i < ARRAY_SIZE(live_only) && monitor->root[0]; i++)
		doctor->visit(doctor->context,
			      &(struct drmscope_check){
				      .source = live_only[i],
				      .status = DRMSCOPE_CHECK_SKIPPED,
				      .reason = DRMSCOPE_NO_SUCH_READING,
				      .detail = "a capture does not show whether it works",
			      });
	if (!monitor->root[0] && has_only_nvidia_cards(monitor)) {
		for (size_t i = 0; i < ARRAY_SIZE(live_only); i++)
			report(doctor, live_only[i], DRMSCOPE_NO_SUCH_READING, NULL,
			       "NVIDIA's driver has no use for it");
	} else if (!monitor->root[0]) {
		check_scheduler(doctor);
		check_fdinfo(doctor);
		check_debugfs(doctor);
	}
	check_kfd(doctor);
}

static const char *remedy_for(const struct sensor *sensor, enum drmscope_reason reason)
{
	switch (reason) {
	case DRMSCOPE_PERMISSION_DENIED:
	case DRMSCOPE_LIBRARY_NOT_FOUND:
		return sensor->remedy ? sensor->remedy : "run as root";
	case DRMSCOPE_QUERY_FAILED:
		return "look in `dmesg` for the driver's errors; if it persists, report it with "
		       "the file that `drmscope capture -o FILE` writes";
	case DRMSCOPE_NOT_BUILT_IN:
		return "use a newer drmscope, or report it with the file that "
		       "`drmscope capture -o FILE` writes";
	default:
		return NULL;
	}
}

/* A rate that only lacks its previous reading counts as working. */
static void report_sensor(const struct doctor *doctor, const struct sensor *sensor,
			  const struct drmscope_record *record)
{
	const struct drmscope_value *value = drmscope_record_values(record), *given = NULL;
	const struct drmscope_value *absent = NULL;
	char keys[768] = "";
	size_t used = 0;

	for (; value; value = value->next) {
		if (value->reason != DRMSCOPE_VALID &&
		    value->reason != DRMSCOPE_NO_PREVIOUS_READING) {
			if (!absent || absent->reason == DRMSCOPE_NO_SUCH_READING)
				absent = value;
		} else if ((!given || given->metric != value->metric) && used < sizeof(keys)) {
			used += snprintf(keys + used, sizeof(keys) - used, "%s%s",
					 given ? ", " : "",
					 drmscope_metric_info(value->metric)->key);
			given = value;
		}
	}
	if (given && absent && remedy_for(sensor, absent->reason))
		works(doctor, sensor->name, "gives %s; but %s", keys, absent->detail);
	else if (given)
		works(doctor, sensor->name, "gives %s", keys);
	else if (absent)
		report(doctor, sensor->name, absent->reason, remedy_for(sensor, absent->reason),
		       "%s", absent->detail);
	else
		report(doctor, sensor->name, DRMSCOPE_NO_SUCH_READING, NULL,
		       "the card does not have it");
}

static int check_sensor(const struct doctor *doctor, const struct sensor *sensor,
			const struct card *card)
{
	struct arena arena = { 0 };
	struct drmscope_record *record = record_new(&arena);
	int err = sensor_read_once(sensor, card, record);

	if (!err)
		report_sensor(doctor, sensor, record);
	arena_free(&arena);
	return err;
}

/* Says nothing if NVML does not start, since the check of its sensor does. */
static void check_gpm(const struct doctor *doctor, const struct card *card)
{
	struct unavailable why;
	struct nvml nvml;

	if (!nvml_open(&nvml, card, &why))
		return;
	if (nvml_has_gpm(&nvml))
		report(doctor, "gpm", DRMSCOPE_VALID, NULL,
		       "gives exact busy time, activities_percent and the links' traffic");
	else
		report(doctor, "gpm", DRMSCOPE_NO_SUCH_READING, NULL,
		       "the card does not have these counters, so its busy time is sampled");
	nvml_close(&nvml);
}

static void check_load(const struct doctor *doctor, const struct card *card)
{
	struct unavailable why;

	if (card->traits.kind == CARD_SCHEDULED) {
		works(doctor, "jobs", "%s sends them through the DRM scheduler", card->driver);
	} else if (card_shows_no_load(card)) {
		card_explain_no_load(card, &why);
		report(doctor, "jobs", why.reason, NULL, "%s", why.detail);
	} else {
		report(doctor, "jobs", DRMSCOPE_NO_SUCH_READING, NULL,
		       "%s sends no work through the DRM scheduler", card->driver);
	}
}

/* The node is not opened, since that wakes the card. */
static void check_registers(const struct doctor *doctor, const struct card *card)
{
	char path[64];

	snprintf(path, sizeof(path), "/dev/dri/%s", card->render);
	if (!access(path, R_OK | W_OK))
		works(doctor, "grbm", "%s may be opened, for blocks_percent", path);
	else if (errno == ENOENT)
		report(doctor, "grbm", DRMSCOPE_QUERY_FAILED,
		       "in a container, pass the node in: `--device /dev/dri`", "%s does not exist",
		       path);
	else
		report(doctor, "grbm", DRMSCOPE_PERMISSION_DENIED,
		       "join the node's group, `usermod -aG render USER`, and log in again",
		       "%s may not be opened", path);
}

static int check_card(struct doctor doctor, struct card card)
{
	struct dir *device = dir_open("%s", card.path);
	int err = 0;

	card_find_name(&card);
	doctor.device = card.id;
	check_load(&doctor, &card);
	if (card.traits.has_grbm && card_is_live(&card) && card.render[0])
		check_registers(&doctor, &card);
	for (const struct sensor *const *sensor = all_sensors; *sensor && !err; sensor++) {
		if (!(*sensor)->name || !sensor_serves(*sensor, &card))
			continue;
		if ((*sensor)->class != SENSOR_PASSIVE && power_read(device).suspended)
			report(&doctor, (*sensor)->name, DRMSCOPE_SUSPENDED, NULL,
			       "the card sleeps, and reading would wake it");
		else
			err = check_sensor(&doctor, *sensor, &card);
	}
	if (card_has_api(&card, API_NVML) && !power_read(device).suspended)
		check_gpm(&doctor, &card);
	dir_close(device);
	return err;
}

int drmscope_check_sources(const struct drmscope *monitor, drmscope_check_fn visit, void *context)
{
	const struct doctor doctor = { .monitor = monitor, .visit = visit, .context = context };
	int err = 0;

	check_system(&doctor);
	for (size_t i = 0; i < monitor->cards.count && !err; i++)
		if (drmscope_device_selected(monitor, i))
			err = check_card(doctor, monitor->cards.items[i]);
	return err;
}
