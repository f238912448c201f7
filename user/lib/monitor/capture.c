// SPDX-License-Identifier: MIT
/*
 * What goes into a capture. Files are named here, and no directory is copied whole: other files in
 * them hold serial numbers, and reading some of them resets the card.
 */
#include <errno.h>
#include <search.h>
#include <stdio.h>

#include "base/subtree.h"
#include "device/nvidia.h"
#include "monitor/capture_nvidia.h"
#include "monitor/monitor.h"
#include "proc/drm_debugfs.h"
#include "proc/fdinfo.h"

#define KFD	       "sys/class/kfd/kfd"
#define LINK_FILES     "{current,max}_link_*"
#define PROCESS_FILES  "{comm,stat,status,cgroup}"
#define MAX_FILE_BYTES (1 << 20)

/* Shell patterns, below a card's device. These files are safe to read while it sleeps... */
static const char *const passive_files[] = {
	"{uevent,class,vendor,device,revision,subsystem_vendor,subsystem_device,numa_node}",
	"{product_name,vbios_version,mem_info_*,fw_version/*}",
	"power/{runtime_status,control,autosuspend_delay_ms}",
	"ip_discovery/die/0/GC/0/{major,minor,revision}",
	"hwmon/*/{name,*_label}",
	"{drm,accel}/*/dev",
	"drm/card*/engine/*/{heartbeat_interval_ms,preempt_timeout_ms}",
	"devfreq/*/{min,max,cur}_freq",
};

/* ...and these are not. */
static const char *const sensor_files[] = {
	"{*_busy_percent,gpu_metrics,pp_dpm_*,power_dpm_force_performance_level}",
	"{current_*_partition,ras/*_err_count}",
	LINK_FILES,
	"hwmon/*/{*_input,temp*_crit,temp*_emergency,power*,pwm1}",
	"drm/card*/{gt_*_freq_mhz,power/rc6_residency_ms}",
	"drm/card*/gt/gt*/{rps_*_freq_mhz,rc6_residency_ms,throttle_reason_*}",
	"tile*/gt*/{freq0/*_freq,freq0/throttle/*,gtidle/*,engines/*/job_timeout_ms}",
	"{load,utilisation,devfreq/*/load,kgsl/*/gpu_busy_percentage}",
	"npu_{busy_time_us,memory_utilization,current_frequency_mhz}",
	"pcie_bw",
};

/* Paths are relative to the root. After the first error, the functions below do nothing. */
struct capture {
	const struct drmscope *monitor;
	drmscope_capture_fn visit;
	void *context;
	char root[PATH_MAX]; /* with no link in it, as in the cards' paths */
	void *seen;	     /* a tree of the paths that have been added */
	int err;
	char text[MAX_FILE_BYTES + 1]; /* the file that was read last */
};

static int compare_paths(const void *left, const void *right)
{
	return strcmp(left, right);
}

/* Skips a path that has been added before. */
static void add_entry(struct capture *capture, struct drmscope_capture_entry entry)
{
	char *path;

	if (capture->err || tfind(entry.path, &capture->seen, compare_paths))
		return;
	path = strdup(entry.path);
	if (path && tsearch(path, &capture->seen, compare_paths)) {
		capture->err = capture->visit(capture->context, &entry);
	} else {
		free(path);
		capture->err = -ENOMEM;
	}
}

static void add_file(struct capture *capture, const char *path, const void *bytes, size_t size)
{
	add_entry(capture, (struct drmscope_capture_entry){ path, .bytes = bytes, .size = size });
}

static void add_link(struct capture *capture, const char *path, const char *target)
{
	add_entry(capture, (struct drmscope_capture_entry){ path, .target = target });
}

static bool leads_out_of_root(const struct capture *capture, const char *path)
{
	char whole[2 * PATH_MAX], real[PATH_MAX];

	snprintf(whole, sizeof(whole), "%s/%s", capture->root, path);
	return *capture->root && realpath(whole, real) && !subtree_has(capture->root, real);
}

/* Reads at most @size bytes into `text`, and ends them with a NUL. */
static ssize_t read_file(struct capture *capture, const char *path, size_t size)
{
	ssize_t got = leads_out_of_root(capture, path) ? -EXDEV : capture->err;

	if (!got)
		got = read_file_bytes(capture->text, size, "%s/%s", capture->root, path);
	capture->text[got < 0 ? 0 : got] = '\0';
	return got;
}

/* Replaces with 0 the numbers in KFD's properties that identify a card or a hive of cards. */
static size_t blank_serials(char *text, size_t size)
{
	static const char *const keys[] = { "unique_id ", "hive_id " };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		char *value = strstr(text, keys[i]), *end;

		if (!value)
			continue;
		value += strlen(keys[i]);
		end = strchrnul(value, '\n');
		if (end == value)
			continue;
		*value++ = '0';
		memmove(value, end, text + size + 1 - end);
		size -= end - value;
	}
	return size;
}

static void copy_file(struct capture *capture, const char *path)
{
	ssize_t size = read_file(capture, path, MAX_FILE_BYTES);

	/* A bug report may be about a file that fails, so it must fail in the capture too. */
	if (size == -EIO)
		add_file(capture, path, "unreadable\n", strlen("unreadable\n"));
	if (size >= 0 && has_suffix(path, "/properties"))
		size = blank_serials(capture->text, size);
	if (size >= 0)
		add_file(capture, path, capture->text, size);
}

/* Copies the files that match @pattern below the directory that @format gives, and can be read. */
PRINTF_LIKE(3, 4)
static void copy(struct capture *capture, const char *pattern, const char *format, ...)
{
	char dir[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(dir, sizeof(dir), format, args);
	va_end(args);
	for_each_match(file, pattern, "%s/%s", capture->root, dir)
		copy_file(capture, file.path + strlen(capture->root) + 1);
}

static const char *below_sys(const struct capture *capture, const char *path)
{
	const char *below = after_prefix(path, capture->root);

	return below ? after_prefix(below, "/sys/") : NULL;
}

/* Links @path to the directory @device below sys. @path is itself below sys. */
static void link_to(struct capture *capture, const char *path, const char *device)
{
	char target[PATH_MAX], *end = target;

	for (const char *at = strchr(path, '/') + 1; (at = strchr(at, '/')); at++)
		end = stpcpy(end, "../");
	copy_text(end, target + sizeof(target) - end, device);
	add_link(capture, path, target);
}

static void link_node(struct capture *capture, const char *device, const char *node)
{
	const char *class = after_prefix(node, "accel") ? "accel" : "drm";
	char path[PATH_MAX], target[PATH_MAX];

	snprintf(path, sizeof(path), "sys/%s/%s/%s/device", device, class, node);
	snprintf(target, sizeof(target), "../../../%s", basename(device));
	add_link(capture, path, target);
	snprintf(path, sizeof(path), "sys/class/%s/%s", class, node);
	snprintf(target, sizeof(target), "%s/%s/%s", device, class, node);
	link_to(capture, path, target);
}

/* The links by which a card is found. @device is its directory below sys. */
static void link_card(struct capture *capture, const struct card *card, const char *device)
{
	const char *display = below_sys(capture, card->display_path);
	char path[PATH_MAX];

	if (display)
		copy(capture, "{uevent,drm/*/dev}", "sys/%s", display);
	if (card->node[0])
		link_node(capture, display ?: device, card->node);
	if (card->render[0])
		link_node(capture, display ?: device, card->render);
	snprintf(path, sizeof(path), "sys/bus/%s/drivers/%s/%s", card->is_pci ? "pci" : "platform",
		 display ? card->traits.gpu_driver : card->driver, basename(device));
	link_to(capture, path, device);
	snprintf(path, sizeof(path), "sys/bus/pci/devices/%s", card->id);
	if (card->is_pci)
		link_to(capture, path, device);
	/* For a driver that the table of traits lacks. */
	snprintf(path, sizeof(path), SCHEDULER_USERS_DIR "/%s", card->driver);
	if (card->traits.kind == CARD_SCHEDULED &&
	    driver_traits(card->driver)->kind != CARD_SCHEDULED)
		add_file(capture, path, "", 0);
}

static void copy_bridges(struct capture *capture, const char *device, bool awake)
{
	char path[CARD_PATH_MAX], *slash;
	uint64_t address;

	copy_text(path, sizeof(path), device);
	while ((slash = strrchr(path, '/'))) {
		*slash = '\0';
		if (!pci_address_parse(basename(path), &address))
			return;
		copy(capture, "{class,vendor,device}", "sys/%s", path);
		if (awake)
			copy(capture, LINK_FILES, "sys/%s", path);
	}
}

static void copy_debugfs(struct capture *capture, const char *name, bool awake, bool integrated)
{
	char path[PATH_MAX];

	copy(capture, "{name,clients,amdgpu_fence_info}", DEBUGFS_DIR "/%s", name);
	if (awake && !integrated)
		copy(capture, "{i915_gem_objects,tile*/vram_mm,vram*_mm}", DEBUGFS_DIR "/%s", name);
	snprintf(path, sizeof(path), DEBUGFS_DIR "/%s/amdgpu_gfxoff_status", name);
	if (awake && integrated && read_file(capture, path, sizeof(uint32_t)) == sizeof(uint32_t))
		add_file(capture, path, capture->text, sizeof(uint32_t));
}

/* Only the card's zones: reading another device's may wake that device. */
static void copy_zones(struct capture *capture, const struct card *card)
{
	char type[32];

	for_each_match(zone, "thermal_zone*", "%s/sys/class/thermal", capture->root)
		if (!read_text_file(type, sizeof(type), "%s/type", zone.path) &&
		    card_has_zone(card, type))
			copy(capture, "{type,temp}", "sys/class/thermal/%s", zone.name);
}

/* For a card that only NVML or KFD lists. It is skipped if the real file has been copied. */
static void add_uevent(struct capture *capture, const struct card *card, const char *device)
{
	char path[PATH_MAX], text[128];

	snprintf(path, sizeof(path), "sys/%s/uevent", device);
	add_file(capture, path, text,
		 snprintf(text, sizeof(text), "DRIVER=%s\nPCI_ID=%04X:%04X\n", card->driver,
			  card->vendor_id, card->device_id));
}

static void add_answer(void *capture, const char *path, const void *bytes, size_t size)
{
	add_file(capture, path, bytes, size);
}

static void copy_process(void *capture, uint32_t pid)
{
	copy(capture, PROCESS_FILES, "proc/%u", pid);
}

static void copy_nvidia(struct capture *capture, struct card card)
{
	const struct answer_log log = { add_answer, capture };
	int err;

	card.answer_log = &log;
	err = capture_ask_nvidia(&card, copy_process, capture);
	capture->err = capture->err ?: err;
}

static void copy_card(struct capture *capture, const struct card *card)
{
	const char *device = below_sys(capture, card->path);
	const char *minor = after_prefix(card->node, "card");
	bool awake = !power_is_suspended(card->path), integrated = card_is_integrated(card);
	char invented[sizeof(card->id) + 16];

	if (!device || after_prefix(device, "bus/")) {
		snprintf(invented, sizeof(invented), "devices/pci/%s", card->id);
		device = invented;
	}
	for (size_t i = 0; i < ARRAY_SIZE(passive_files); i++)
		copy(capture, passive_files[i], "sys/%s", device);
	add_uevent(capture, card, device);
	if (after_prefix(device, "devices/"))
		link_card(capture, card, device);
	copy(capture, "{version,parameters/{lockup_timeout,gpu_recovery,enable_hangcheck}}",
	     "sys/module/%s", card->driver);
	copy_debugfs(capture, card->id, awake, integrated);
	if (minor)
		copy_debugfs(capture, minor, awake, integrated);
	copy_bridges(capture, device, awake);
	if (!card->is_pci)
		copy_zones(capture, card);
	if (!awake)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(sensor_files); i++)
		copy(capture, sensor_files[i], "sys/%s", device);
	if (card_has_api(card, API_NVML))
		copy_nvidia(capture, *card);
	if (integrated) {
		copy(capture, "cpu[0-9]*/{topology/core_id,cpufreq/scaling_cur_freq}",
		     "sys/devices/system/cpu");
		copy(capture, "intel-rapl:0:*/{name,*energy*_uj}", "sys/class/powercap");
	}
}

/* Whether the open file behind @link is a node of a selected card whose fdinfo is safe to read. */
static bool is_wanted_node(const struct drmscope *monitor, const char *link)
{
	char target[128] = "";

	if (readlink(link, target, sizeof(target) - 1) < 0 ||
	    !(strstr(target, "/dri/") || strstr(target, "/accel/")))
		return false;
	for (size_t i = 0; i < monitor->cards.count; i++) {
		const struct card *card = &monitor->cards.items[i];

		if (drmscope_device_selected(monitor, i) && card_matches(card, i, link))
			return !card->traits.reads_wake_card || !power_is_suspended(card->path);
	}
	return false;
}

/* Readers ask only whether a client has user queues, so one empty file stands for them all. */
static void add_user_queues(struct capture *capture, char *fdinfo)
{
	char path[PATH_MAX];
	struct fdinfo info;

	fdinfo_parse(fdinfo, &info);
	if (!info.has_client_id || !debugfs_has_user_queues(capture->root, info.client_id))
		return;
	snprintf(path, sizeof(path), DEBUGFS_DIR "/client-%llu/queues",
		 (unsigned long long)info.client_id);
	add_file(capture, path, "", 0);
}

static void copy_client(struct capture *capture, const char *pid, const char *fd)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/proc/%s/fd/%s", pid, fd);
	if (!capture->monitor->root[0] && !is_wanted_node(capture->monitor, path))
		return;
	snprintf(path, sizeof(path), "proc/%s/fdinfo/%s", pid, fd);
	if (read_file(capture, path, MAX_FILE_BYTES) > 0 &&
	    (strstr(capture->text, "drm-driver:") || strstr(capture->text, "\nvram mem:"))) {
		add_file(capture, path, capture->text, strlen(capture->text));
		add_user_queues(capture, capture->text);
		copy(capture, PROCESS_FILES, "proc/%s", pid);
	}
}

static void copy_kfd(struct capture *capture)
{
	bool any_asleep = false;

	vec_for_each(card, &capture->monitor->cards)
		any_asleep |= card_has_api(card, API_AMDGPU) && power_is_suspended(card->path);
	copy(capture, "*/{gpu_id,name,properties,mem_banks/*/{properties,used_memory}}",
	     KFD "/topology/nodes");
	copy(capture,
	     "*/{vram_*,sdma_*,{,context_*/}queues/*/{gpuid,type,size},stats_*/evicted_ms}",
	     KFD "/proc");
	/* Occupancy is read from the hardware. */
	if (!any_asleep)
		copy(capture, "*/stats_*/cu_occupancy", KFD "/proc");
	for_each_match(process, "*", "%s/" KFD "/proc", capture->root)
		copy(capture, PROCESS_FILES, "proc/%s", process.name);
}

/* Only one option of the command line is copied, because the rest names disks by their UUIDs. */
static void copy_kernel(struct capture *capture)
{
	const char *option;

	read_file(capture, "proc/cmdline", MAX_FILE_BYTES);
	option = strstr(capture->text, "amdgpu.lockup_timeout=");
	if (option)
		add_file(capture, "proc/cmdline", option, strcspn(option, " \n"));
	copy_file(capture, "proc/sys/kernel/osrelease");
}

int drmscope_capture(const struct drmscope *monitor, drmscope_capture_fn visit, void *context)
{
	struct capture *capture = calloc(1, sizeof(*capture));
	int err;

	if (!capture)
		return -ENOMEM;
	capture->monitor = monitor;
	capture->visit = visit;
	capture->context = context;
	if (monitor->root[0] && !realpath(monitor->root, capture->root))
		capture->err = -errno;
	if (streq(capture->root, "/"))
		capture->root[0] = '\0';

	for (size_t i = 0; i < monitor->cards.count; i++)
		if (drmscope_device_selected(monitor, i))
			copy_card(capture, &monitor->cards.items[i]);
	copy_kfd(capture);
	for_each_match(process, "[0-9]*", "%s/proc", capture->root)
		for_each_match(fd, "*", "%s/fdinfo", process.path)
			copy_client(capture, process.name, fd.name);
	copy_kernel(capture);

	err = capture->err;
	tdestroy(capture->seen, free);
	free(capture);
	return err;
}
