// SPDX-License-Identifier: MIT
/*
 * What goes into a capture. Files are named here, and no directory is copied whole: their
 * neighbours hold serial numbers, and reading some of them resets the card.
 */
#include <errno.h>
#include <stdio.h>

#include "base/number.h"
#include "device/power.h"
#include "monitor/copier.h"
#include "monitor/monitor.h"
#include "proc/drm_debugfs.h"

#define KFD "sys/class/kfd/kfd"

/* Below a card's device. These are safe while it sleeps... */
static const char *const passive_files[] = {
	"uevent",
	"class",
	"vendor",
	"device",
	"revision",
	"subsystem_vendor",
	"subsystem_device",
	"numa_node",
	"vbios_version",
	"mem_info_*",
	"fw_version/*",
	"power/runtime_status",
	"power/control",
	"power/autosuspend_delay_ms",
	"ip_discovery/die/0/GC/0/m??or",
	"ip_discovery/die/0/GC/0/revision",
	"hwmon/*/name",
	"hwmon/*/*_label",
	"drm/*/dev",
	"drm/card*/engine/*/heartbeat_interval_ms",
	"drm/card*/engine/*/preempt_timeout_ms",
	"devfreq/*/m??_freq",
	NULL,
};

/* ...and these are not. */
static const char *const sensor_files[] = {
	"*_busy_percent",
	"gpu_metrics",
	"pp_dpm_*",
	"power_dpm_force_performance_level",
	"current_*_partition",
	"ras/*_err_count",
	"current_link_*",
	"max_link_*",
	"hwmon/*/*_input",
	"hwmon/*/temp*_crit",
	"hwmon/*/temp*_emergency",
	"hwmon/*/power*",
	"hwmon/*/pwm1",
	"drm/card*/gt_*_freq_mhz",
	"drm/card*/power/rc6_residency_ms",
	"drm/card*/gt/gt*/rps_*_freq_mhz",
	"drm/card*/gt/gt*/rc6_residency_ms",
	"drm/card*/gt/gt*/throttle_reason_*",
	"tile*/gt*/freq0/*_freq",
	"tile*/gt*/freq0/throttle/*",
	"tile*/gt*/gtidle/*",
	"tile*/gt*/engines/*/job_timeout_ms",
	"devfreq/*/cur_freq",
	"pcie_bw",
	NULL,
};

static const char *const bridge_files[] = { "class", "vendor", "device", NULL };
static const char *const link_files[] = { "current_link_*", "max_link_*", NULL };
static const char *const debugfs_files[] = { "name", "clients", "amdgpu_fence_info", NULL };
static const char *const process_files[] = { "comm", "stat", "cgroup", NULL };

static const char *const module_files[] = {
	"version",
	"parameters/lockup_timeout",
	"parameters/gpu_recovery",
	"parameters/enable_hangcheck",
	NULL,
};

static const char *const kfd_files[] = {
	"topology/nodes/*/gpu_id",
	"topology/nodes/*/name",
	"topology/nodes/*/properties",
	"topology/nodes/*/mem_banks/*/properties",
	"topology/nodes/*/mem_banks/*/used_memory",
	"proc/*/vram_*",
	"proc/*/queues/*/gpuid",
	"proc/*/queues/*/type",
	"proc/*/queues/*/size",
	"proc/*/sdma_*",
	"proc/*/stats_*/evicted_ms",
	NULL,
};

/* Below sys, for a card that shares its package with the CPU. */
static const char *const package_files[] = {
	"devices/system/cpu/cpu[0-9]*/topology/core_id",
	"devices/system/cpu/cpu[0-9]*/cpufreq/scaling_cur_freq",
	"class/powercap/intel-rapl:0:*/name",
	"class/powercap/intel-rapl:0:*/*energy*_uj",
	NULL,
};

struct capture {
	struct copier copier;
	const struct drmscope *monitor;
	char real_root[PATH_MAX]; /* with no link in it, as in the cards' paths */
	const char *process;	  /* the directory being looked at */
};

static void copy_all(struct capture *capture, const char *const *patterns, const char *format, ...)
	PRINTF_LIKE(3, 4);

static void copy_all(struct capture *capture, const char *const *patterns, const char *format, ...)
{
	char dir[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(dir, sizeof(dir), format, args);
	va_end(args);
	for (; *patterns; patterns++)
		copier_copy(&capture->copier, dir, *patterns);
}

static bool is_asleep(const struct card *card)
{
	struct dir *device = dir_open("%s", card->path);
	bool asleep = power_read(device).suspended;

	dir_close(device);
	return asleep;
}

/* The links by which a card is found. @device is its directory below sys. */
static void link_card(struct copier *copier, const struct card *card, const char *device)
{
	const char *const nodes[] = { card->node, card->render };
	char path[PATH_MAX], target[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		if (!nodes[i][0])
			continue;
		snprintf(path, sizeof(path), "sys/%s/drm/%s/device", device, nodes[i]);
		snprintf(target, sizeof(target), "../../../%s", basename(device));
		copier_link(copier, path, target);
		snprintf(path, sizeof(path), "sys/class/drm/%s", nodes[i]);
		snprintf(target, sizeof(target), "../../%s/drm/%s", device, nodes[i]);
		copier_link(copier, path, target);
	}
	if (!card->is_pci)
		return;
	snprintf(path, sizeof(path), "sys/bus/pci/devices/%s", card->id);
	snprintf(target, sizeof(target), "../../../%s", device);
	copier_link(copier, path, target);
	snprintf(path, sizeof(path), "sys/bus/pci/drivers/%s/%s", card->driver, card->id);
	snprintf(target, sizeof(target), "../../../../%s", device);
	copier_link(copier, path, target);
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
		copy_all(capture, bridge_files, "sys/%s", path);
		if (awake)
			copy_all(capture, link_files, "sys/%s", path);
	}
}

static void copy_debugfs(struct capture *capture, const char *name, bool with_gfxoff)
{
	char path[PATH_MAX];

	copy_all(capture, debugfs_files, "sys/kernel/debug/dri/%s", name);
	snprintf(path, sizeof(path), "sys/kernel/debug/dri/%s/amdgpu_gfxoff_status", name);
	if (with_gfxoff &&
	    copier_read(&capture->copier, path, sizeof(uint32_t)) == sizeof(uint32_t))
		copier_put(&capture->copier, path, capture->copier.buffer, sizeof(uint32_t));
}

/* Another device's zone may wake that device, or hold it awake. */
static int copy_zone(const char *entry, void *context)
{
	struct capture *capture = context;
	char type[32];

	if (!read_text_file(type, sizeof(type), "%s/sys/class/thermal/%s/type", capture->real_root,
			    entry) &&
	    strcasestr(type, "gpu"))
		copy_all(capture, (const char *const[]){ "type", "temp", NULL },
			 "sys/class/thermal/%s", entry);
	return 0;
}

static void each_in(struct capture *capture, const char *path,
		    int (*visit)(const char *entry, void *context))
{
	struct dir *dir = dir_open("%s/%s", capture->real_root, path);

	dir_each(dir, ".", "", visit, capture);
	dir_close(dir);
}

/* A card that only NVML or KFD knows has no files to say what it is. */
static void invent_uevent(struct copier *copier, const struct card *card, const char *device)
{
	char path[PATH_MAX], text[128];

	snprintf(path, sizeof(path), "sys/%s/uevent", device);
	copier_put(copier, path, text,
		   snprintf(text, sizeof(text), "DRIVER=%s\nPCI_ID=%04X:%04X\n", card->driver,
			    card->vendor_id, card->device_id));
}

static void copy_card(struct capture *capture, const struct card *card)
{
	const char *below = after_prefix(card->path, capture->real_root);
	const char *device = below ? after_prefix(below, "/sys/") : NULL;
	const char *minor = after_prefix(card->node, "card");
	bool awake = !is_asleep(card), integrated = card_is_integrated(card);
	char invented[sizeof(card->id) + 16];

	if (!device || after_prefix(device, "bus/")) {
		snprintf(invented, sizeof(invented), "devices/pci/%s", card->id);
		device = invented;
	}
	copy_all(capture, passive_files, "sys/%s", device);
	invent_uevent(&capture->copier, card, device);
	if (after_prefix(device, "devices/"))
		link_card(&capture->copier, card, device);
	copy_all(capture, module_files, "sys/module/%s", card->driver);
	copy_debugfs(capture, card->id, awake && integrated);
	if (minor)
		copy_debugfs(capture, minor, awake && integrated);
	copy_bridges(capture, device, awake);
	if (!awake)
		return;
	copy_all(capture, sensor_files, "sys/%s", device);
	if (integrated)
		copy_all(capture, package_files, "sys");
	if (!card->is_pci)
		each_in(capture, "sys/class/thermal", copy_zone);
}

/* Whether the open file behind @link is a node of a chosen card whose fdinfo is safe to read. */
static bool is_wanted_node(const struct capture *capture, const char *link)
{
	const struct drmscope *monitor = capture->monitor;
	char target[128] = "";

	if (readlink(link, target, sizeof(target) - 1) < 0 || !strstr(target, "/dri/"))
		return false;
	for (size_t i = 0; i < monitor->cards.count; i++) {
		const struct card *card = &monitor->cards.items[i];

		if (drmscope_device_selected(monitor, i) && card_matches(card, i, link))
			return !card->traits.reads_wake_card || !is_asleep(card);
	}
	return false;
}

/* Only that a client has queues is of use, so one empty entry stands for them all. */
static void note_user_queues(struct copier *copier, char *fdinfo)
{
	char path[PATH_MAX];
	struct fdinfo info;

	fdinfo_parse(fdinfo, &info);
	if (!info.has_client_id || !debugfs_has_user_queues(copier->root, info.client_id))
		return;
	snprintf(path, sizeof(path), "sys/kernel/debug/dri/client-%llu/queues",
		 (unsigned long long)info.client_id);
	copier_put(copier, path, "", 0);
}

static int copy_client(const char *fd, void *context)
{
	struct capture *capture = context;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/%s/fd/%s", capture->process, fd);
	if (!capture->monitor->root[0] && !is_wanted_node(capture, path))
		return 0;
	snprintf(path, sizeof(path), "%s/fdinfo/%s", capture->process, fd);
	if (copier_read(&capture->copier, path, COPIER_MAX_BYTES) > 0 &&
	    strstr(capture->copier.buffer, "drm-driver:")) {
		copier_put(&capture->copier, path, capture->copier.buffer,
			   strlen(capture->copier.buffer));
		note_user_queues(&capture->copier, capture->copier.buffer);
		copy_all(capture, process_files, "%s", capture->process);
	}
	return capture->copier.err;
}

static int copy_clients(const char *entry, void *context)
{
	struct capture *capture = context;
	char process[32], files[48];
	uint64_t pid;

	if (parse_u64(entry, &pid))
		return 0;
	snprintf(process, sizeof(process), "proc/%u", (unsigned int)pid);
	snprintf(files, sizeof(files), "%s/fdinfo", process);
	capture->process = process;
	each_in(capture, files, copy_client);
	capture->process = NULL;
	return capture->copier.err;
}

static int copy_rocm_process(const char *entry, void *context)
{
	copy_all(context, process_files, "proc/%s", entry);
	return 0;
}

static void copy_kfd(struct capture *capture)
{
	bool any_asleep = false;

	vec_for_each(card, &capture->monitor->cards)
		any_asleep |= card_has_api(card, API_AMDGPU) && is_asleep(card);
	copy_all(capture, kfd_files, KFD);
	/* Occupancy is read from the hardware. */
	if (!any_asleep)
		copier_copy(&capture->copier, KFD, "proc/*/stats_*/cu_occupancy");
	each_in(capture, KFD "/proc", copy_rocm_process);
}

/* The rest of the command line names disks by their UUIDs. */
static void copy_kernel(struct copier *copier)
{
	const char *option = copier_read(copier, "proc/cmdline", COPIER_MAX_BYTES) > 0 ?
				     strstr(copier->buffer, "amdgpu.lockup_timeout=") :
				     NULL;

	if (option)
		copier_put(copier, "proc/cmdline", option, strcspn(option, " \n"));
	copier_copy(copier, "proc", "sys/kernel/osrelease");
}

int drmscope_capture(const struct drmscope *monitor, drmscope_capture_fn visit, void *context)
{
	struct capture capture = {
		.copier = { .root = monitor->root, .visit = visit, .context = context },
		.monitor = monitor,
	};

	if (monitor->root[0] && !realpath(monitor->root, capture.real_root))
		return -errno;
	if (streq(capture.real_root, "/"))
		capture.real_root[0] = '\0';
	for (size_t i = 0; i < monitor->cards.count; i++)
		if (drmscope_device_selected(monitor, i))
			copy_card(&capture, &monitor->cards.items[i]);
	copy_kfd(&capture);
	each_in(&capture, "proc", copy_clients);
	copy_kernel(&capture.copier);
	return copier_finish(&capture.copier);
}
