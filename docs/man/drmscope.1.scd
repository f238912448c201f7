drmscope(1)

# NAME

drmscope - show how busy each GPU is, who used it and who had to wait

# SYNOPSIS

*drmscope* [_COMMAND_] [_OPTION_...]

*drmscope* *run*|*gate*|*record* [_OPTION_...] *--* _PROGRAM_ [_ARG_...]

*drmscope* *--help*|*--version*

# DESCRIPTION

drmscope counts every job on the DRM scheduler's tracepoints, by device, ring,
process and cgroup, and reads temperature, power, clocks and memory without
waking a suspended card. If a figure is not available, it gives the reason
instead of showing 0.

Counting every job needs Linux 5.17 with BTF, and either root or membership of
the group that was given to *attach*. Without those, and for work that bypasses
the scheduler, it shows the drivers' own figures and says so. NVIDIA's cards
need no privilege: their busy time comes from NVML, and *run*, *gate* and
*record* trace the kernels of a CUDA program.

With no command it is *top* on a terminal, and *stat -n 1* elsewhere. A duration
is written as 250ms, 1.5s or 2m; a bare number is seconds.

# SHARED OPTIONS

Options follow the command's name. *attach* and *detach* take only the last
three.

*-d*, *--device* _DEVICE_
	Only this card: an index from 0, card1, renderD129, a node's path or a PCI
	address. May be repeated.

*--sysroot* _FILE_
	Read a capture's .tar.gz, or a directory with _sys_ and _proc_ in it.
	No device is opened and no BPF is loaded.

*--cgroup-root* _DIR_
	The host's cgroup tree, to name its cgroups from inside a container.

*--pin-dir* _DIR_
	The directory in which *attach* pins the BPF programs and maps; by
	default *$DRMSCOPE_PIN_DIR*, or else _/sys/fs/bpf/drmscope_.

*-v*, *--verbose*
	Print libbpf's messages while the BPF programs load.

*--help*, *--usage*
	List the command's options. *drmscope help* _COMMAND_ does the same.

# COMMANDS

## top

Show the cards and their processes live in the terminal; *?* there lists the
keys. It takes *--interval* and *--block-rate* as *stat* does, and honours
*NO_COLOR*.

*--replay* _FILE_
	Step through the saved output of *stat --json*.

*--history* _FILE_
	Step through the file of *serve --history*.

*--at* _TIME_
	Open either of those at this time, such as 02:10.

## stat

Print the cards and who uses them at each interval, the first time after one
interval. *stat* _INTERVAL_ _COUNT_ is short for *-i* and *-n*.

*-i*, *--interval* _DURATION_
	The time between reports; 1s by default.

*-n*, *--count* _COUNT_
	Stop after this many.

*--json*, *--csv*
	Print one JSON object for each report, or one CSV row for each device.

*--processes*, *--cgroups*, *--rings*, *--partitions*
	Add every process with all its columns, the cgroups, the rings or the
	partitions to the table. With *--csv*, print a row for each of these instead
	of one for each device.

*--blocks*, *--sensors*
	Also show the load of a chip's blocks, or clocks, fans and the like.

*--sort* _KEY_
	Sort processes and cgroups by busy (the default), memory, time, jobs, wait,
	others, idle, energy, pid, user or name.

*--pid* _PID_, *--cgroup* _PATH_
	List only this process, or this subtree of cgroups. May be repeated.

*--block-rate* _HZ_
	Samples a second of amdgpu's block registers while there is work; 100 by
	default, and 0 for none. Each sample keeps the graphics core powered for
	100 ms, which raises the power of a lightly loaded card.

## why

Say where a program's wall time went: running on the GPU, waiting behind other
processes, blocked on a dependency, or starved of work; and who was in its way.
It measures the command after *--*, or a running process. It takes
*--export-json* and *--no-inject* as *run* does, and has its exit statuses.

*-p*, *--pid* _PID_
	Follow this process and its descendants.

*-t*, *--time* _DURATION_
	Measure for this long; 10s by default with *--pid*.

## list, info, doctor

*list* shows the cards and whether each is supported. *info* prints all their
properties. *doctor* tries each source of data, and says how to fix one that
fails.

*--json*
	Print one JSON object.

## capture

Save the files that drmscope reads, without serial numbers, for *--sysroot* and
for bug reports.

*-o*, *--output* _FILE_
	The .tar.gz to write; - for standard output.

## run

Run a program, and report on standard error how much it used the GPU. It takes
*--block-rate* too.

*--runs* _N_, *--warmup* _N_
	The runs to measure, and those to discard first. Several runs give a mean and
	a standard deviation. The default is 1, and 10 for a gate that saves or compares.

*--skip* _PHASE_
	Leave this phase out of every figure. May be repeated.

*--wait-survivors* _DURATION_
	How long to go on counting processes that outlive the program; 2s by default.

*-p*, *--pid* _PID_, *-t*, *--time* _DURATION_
	Only for *run*: measure a running process and its descendants instead, until
	it exits or the time is up.

*--scope* *tree*|*cgroup*|*device*
	Count the program and its descendants (the default), or also the
	caller's cgroup; or estimate the time of the whole device.

*--cgroup* _PATH_
	Also count this subtree of cgroups. May be repeated.

*--timeout* _DURATION_
	Kill a run that takes longer.

*--user* _NAME_
	Run the program as this user.

*--no-inject*
	Load nothing into the program's CUDA processes, and estimate the time
	from an NVIDIA card's own counter. Use it if the program runs a
	profiler.

*--queue-times*
	Also measure how long CUDA kernels wait, which makes each launch slower.

*--export-json* _FILE_, *--export-html* _FILE_
	Write the result as JSON too, or as a self-contained web page.

## gate

Measure a program as *run* does, and fail if a metric is outside its budget or
has regressed, or if one of its jobs failed. It takes the options of *run* too.
The metrics are gpu_time, wall_time, cpu_time, jobs, errors, busy (of the
busiest engine), any_busy, wait_time, job_p50, job_p99, job_max, wait_p50,
wait_p99, energy, power_peak, temperature_peak, memory_peak and
process_memory_peak. METRIC@PHASE is the metric of one phase, and
gpu_time.ENGINE is the time on one engine. Sampling the blocks raises a card's
power, so it is off when the gate saves a baseline or checks energy or power,
unless *--block-rate* is given.

*--max* _METRIC_=_VALUE_, *--min* _METRIC_=_VALUE_
	A budget, such as gpu_time=250ms or busy=80%. May be repeated.

*--accept*
	Let a regression pass, and save the runs as the new baseline.

*--save* _FILE_
	If the gate passes, store the runs as a baseline.

*--baseline* _FILE_, *--baseline-command* _CMD_
	Compare with a stored baseline, or with a shell command that is run
	alternately with the program.

*--compare* _METRIC_,...
	What to compare; gpu_time by default.

*--tolerance* [_METRIC_=]_PERCENT_
	The largest regression that still passes; 3 by default. May be repeated.

*--inconclusive* *pass*|*fail*
	Exit with 0 or 1 instead of 3 when the runs vary too much for a verdict.

*--allow-other-card*
	Accept a baseline from another card.

*--export-junit* _FILE_, *--export-markdown* _FILE_, *--export-bencher* _FILE_, *--export-github* _FILE_
	Write JUnit XML, Markdown, the Bencher Metric Format, or the input of
	github-action-benchmark.

## compare

*drmscope compare* _OLD_ _NEW_ compares two saved results as *gate* would, and
says which phases, processes, engines and CUDA kernels grew. It needs no GPU. It
takes the options of *gate* for budgets, comparing, skipping and exporting, and
has its exit statuses.

## mark

*drmscope mark* _NAME_ begins a phase, from inside a program that *run*, *gate* or
*record* measures. An empty name ends the current phase. Outside a measurement it
does nothing.

## record

Write a Perfetto trace of every job, with counter tracks: for a time, around a
program, or until SIGINT. It takes *--block-rate*, *--no-inject*,
*--queue-times* and *--export-html* too.

*-o*, *--output* _FILE_
	The trace; - for standard output.

*-t*, *--time* _DURATION_
	Stop recording after this long.

*-i*, *--interval* _DURATION_
	The time between samples of the counters; 100ms by default.

*--counters-only*
	Record no jobs, which needs no privilege.

*--buffer* _MIB_
	The most memory for events that are not yet written; 64 by default.

*--last* _DURATION_
	Keep only this much of the past, and write it on SIGUSR1 or when a job
	hangs or fails.

*-p*, *--pid* _PID_
	Record until this process exits.

*--all-blocks*
	Give idle blocks a track too.

*--wait-over* _DURATION_
	Report a job that has waited for longer than this. With *--last*, that
	writes a file.

*--hang-after* _DURATION_
	Call a job hung once it has run for this long; 2s by default.

*--max-incidents* _COUNT_, *--overwrite*
	With *--last*, the first limits the number of files that hangs and
	failures cause; 20 by default. The second replaces the file each time
	instead of numbering the files.

## serve

Export metrics to Prometheus. It takes *--block-rate* too; without that option
it samples registers only in short bursts, to save power.

*--listen* _ADDR_:_PORT_
	Where to answer /metrics and /healthz; 127.0.0.1:9867 by default, or _none_.

*--history* _FILE_
	Also record what each process and cgroup uses, in this SQLite file.

*--keep* _DURATION_, *--history-size* _MB_
	Remove from it what is older, and limit its size (1000).

*--textfile* _FILE_
	Write the metrics there for node_exporter: once, unless *--interval* or
	*--listen* is given.

*-i*, *--interval* _DURATION_
	The time between writes of that file.

*--read-interval* _DURATION_
	The time between readings of the hardware; 1s by default.

*--processes*
	Export series for each process too.

*--max-tenants* _COUNT_, *--retain* _DURATION_
	How many cgroups may have series of their own (1024), and how long those
	stay after a cgroup has ended (5m).

*--state-dir* _DIR_
	Where sampled busy time is kept over a restart; /run/drmscope by default.

*--tls-cert* _FILE_, *--tls-key* _FILE_, *--token-file* _FILE_
	Serve HTTPS with this PEM chain and key. Require this bearer token.

## usage

Show who used the GPUs in a period, from the history that *serve* keeps.

*--history* _FILE_
	The file; _/var/lib/drmscope/history.db_ by default. Repeat it to sum the
	files of several hosts.

*--since* _TIME_, *--until* _TIME_
	The period; all of the history by default. A _TIME_ is 2026-01-05,
	"2026-01-05 21:00", 21:00, yesterday, -12h or RFC 3339.

*--by* _KEY_,...
	A row for each user (the default), process, cgroup, unit, job, pod,
	namespace, device or host.

*--idle*
	List those who held a card and used it for under 5 % of that time.

*--user* _USER_, *--job* _ID_, *--pod* _NAME_, *-d* _DEVICE_
	Count only these. *--job* without *--by* prints a report on that Slurm job.

*--json*, *--csv*, *--export-html* _FILE_
	Print that in place of the table. Also write a web page with a chart.

## attach, detach

*attach* loads the BPF programs and pins them, that is, it creates files in the
BPF file system that keep them in the kernel. Counting then goes on with no
process running. *detach* removes those files, and leaves other tools' files in
the same directory alone. Every other command uses the pinned counts if there
are any. After an upgrade, *attach* replaces the older programs, and keeps their
totals and their group.

*--group* _NAME_
	Let this group's members read the counts and measure commands. They must be
	able to enter _/sys/fs/bpf_, and can disturb each other's measurements, but
	not root's.

*--replace*
	Discard the pinned totals and count from zero. The group keeps its
	access.

# EXIT STATUS

0 is success, 1 failure (no GPU included), and 2 a usage error.

*run*, and *record* with a program, exit with the program's status, or with
128+_N_ if signal _N_ killed it. They give 125 if drmscope failed, 126 if the program cannot be run, and 127
if it is not found.

*gate* gives 0 for a pass, 1 for a fail, 2 for a usage error or a bad baseline,
3 if the runs are inconclusive, 4 if it cannot measure, and 5 if the program
failed.

# FILES

_/sys/fs/bpf/drmscope/_
	The pinned counts. *cat*(1) reads _summary_, _jobs_ and _totals_ there, and
	*bpftool*(8) the maps.

_/usr/lib/drmscope/libdrmscope-inject.so_
	The library that CUDA loads into a measured program, because drmscope
	sets CUDA_INJECTION64_PATH.

_/etc/default/drmscope_
	OPTIONS for the systemd unit drmscope-serve.service.

# EXAMPLES

Who uses the cards?

```
sudo drmscope stat -n 1
```

Count from now on, and let the group video see it without privilege:

```
sudo drmscope attach --group video
sudo chmod o+x /sys/fs/bpf
```

Fail a build whose benchmark has become slower on the GPU:

```
drmscope gate --baseline main.json -- ./benchmark
```

# SEE ALSO

*libdrmscope*(3), *bpftool*(8). The full manual is in the directory docs of the
source, and Debian's package has it in _/usr/share/doc/drmscope_.
