libdrmscope(3)

# NAME

libdrmscope - how busy each GPU is, who used it and who had to wait

# SYNOPSIS

*#include <drmscope.h>*

cc prog.c $(pkg-config --cflags --libs libdrmscope)

# DESCRIPTION

Open a *monitor*, and take a *snapshot* whenever you want figures. A snapshot is
a tree of *records*: the report, its devices, and their rings, processes and
cgroups. A record is a list of *values*. A value is a figure with its source, or
a typed reason with a message, so that an unknown figure is never 0. A rate
covers the time between two snapshots, so in the first snapshot it is absent,
with the reason *DRMSCOPE_NO_PREVIOUS_READING*.

The header gives each function's arguments, errors and ownership. Those that
return *int* give 0 or a negative errno.

## Monitors

*drmscope_open*(), *drmscope_close*(), *drmscope_version*()
	Open and close a monitor, and get the library's version. A monitor reads
	the BPF maps that *drmscope_attach*() has pinned in the kernel, or else
	loads its own BPF programs. With no privilege it uses the drivers'
	figures.

*drmscope_select_device*(), *drmscope_device_selected*(), *drmscope_select_pid*(), *drmscope_select_cgroup*()
	Limit what snapshots cover.

*drmscope_start_counting*(), *drmscope_useful_capabilities*()
	For a program that drops its privileges before the first snapshot.

## Cards

*drmscope_device_count*(), *drmscope_device_open*(), *drmscope_device_open_index*(), *drmscope_device_open_fd*(), *drmscope_device_close*()
	A handle on a card, by index, PCI address, node or DRM file descriptor.

*drmscope_device_property*(), *drmscope_device_find_property*()
	Its typed properties, by index or by name.

*drmscope_device_read*(), *drmscope_device_record*()
	One of its figures in a snapshot, or all of them.

## Snapshots

*drmscope_snapshot*()
	Read everything. The result is valid until the next call.

*drmscope_skip_idle*()
	Check cheaply that the cards are still idle, in place of taking a snapshot.

*drmscope_record_first*(), *drmscope_record_next*(), *drmscope_record_values*(), *drmscope_record_get*()
	Walk the tree.

*drmscope_record_u64*(), *drmscope_record_real*(), *drmscope_record_bool*(), *drmscope_record_text*()
	Read one figure. They fail if it is absent or has another type.

*drmscope_record_copy*(), *drmscope_record_free*()
	Keep a snapshot, or a part of it, for as long as you like.

*drmscope_report_write_json*(), *drmscope_report_read_json*()
	Write a snapshot as a line of *drmscope stat --json*, and read one back.
	Reading loads json-c.

*drmscope_metric_find*(), *drmscope_metric_info*(), *drmscope_reason_name*()
	Find a metric by its key; get its type, unit and meaning; name a reason.

*drmscope_each_histogram*(), *drmscope_histogram_limit_ns*()
	Each ring's histograms of job time and wait.

## Job events

*drmscope_watch_open*(), *drmscope_watch_begin*(), *drmscope_watch_fd*(), *drmscope_watch_poll*(), *drmscope_watch_dropped*(), *drmscope_watch_close*()
	Open a *watch*, which receives an event for each job that ends.

*drmscope_watch_outstanding*(), *drmscope_watch_follow_dependencies*(), *drmscope_watch_is_submitter*()
	List the jobs that have not ended, and learn what jobs depend on and which
	threads submit them.

*drmscope_watch_become_root*(), *drmscope_watch_set_root*(), *drmscope_watch_add_cgroup*(), *drmscope_watch_end*(), *drmscope_watch_pending*(), *drmscope_watch_report*()
	Add up the jobs of a process and its descendants, or of a subtree of
	cgroups.

*drmscope_watch_open_totals*()
	Open a watch that totals the jobs of cgroups, where *bpf*(2) is denied.

*drmscope_runs_cuda*(), *drmscope_watch_inject*(), *drmscope_watch_environment*(), *drmscope_watch_on_range*()
	Follow the kernels and NVTX ranges of CUDA programs too.

*drmscope_mark*()
	Begin a phase of a program that *drmscope*(1) measures. It needs no monitor.

## Regions

*drmscope_region_begin*(), *drmscope_region_end*(), *drmscope_region_close*()
	Add up the GPU work of the calling process between two calls. Meanwhile a
	thread of the region uses the monitor, and the caller must not.

*drmscope_region_mark*(), *drmscope_region_phase*()
	Begin a phase of a region, and get its cost once the region has ended.

## The system

*drmscope_attach*(), *drmscope_detach*()
	Pin the BPF programs, so that they count with no process running, and
	remove them again.

*drmscope_check_sources*(), *drmscope_capture*()
	What *drmscope doctor* and *drmscope capture* do.

# THREADS

A monitor and its watches belong to one thread at a time, which need not be the
one that opened it. Monitors are independent of each other. Any number of
threads may read a report or a card's properties at once, for as long as those
are valid.

The library's own threads block all signals, and never call the program's
callbacks. They do not survive *fork*(2), so a child opens its own monitor.

The library never prints or exits: messages go to the callback in the options.
While it loads its BPF programs it replaces libbpf's print callback, which is
global, and passes other threads' messages on to the callback that was there.

# SEE ALSO

*drmscope*(1)
