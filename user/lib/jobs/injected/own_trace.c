// SPDX-License-Identifier: MIT
#include "jobs/injected/own_trace.h"

#include <errno.h>

#include "base/clock.h"
#include "base/dlopen.h"

#define read_once(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

/* CUDA may not have loaded the injected library yet. It will get the same copy. */
static struct wire_ring *find_ring(void)
{
	static const char *const names[] = { DL_NAME(drmscope_inject_ring) NULL };
	const char *path = secure_getenv("CUDA_INJECTION64_PATH");
	struct {
		DL_MEMBER(drmscope_inject_ring)
	} library;

	if (!path || !streq(basename(path), WIRE_LIBRARY) || dl_load(path, names, &library))
		return NULL;
	return library.drmscope_inject_ring(WIRE_VERSION);
}

int own_trace_open(struct own_trace *trace)
{
	struct wire_ring *ring = find_ring();

	if (!ring)
		return -ENOENT;
	trace->process = vec_push(&trace->reader.processes);
	if (!trace->process)
		return -ENOMEM;
	*trace->process = (struct cuda_process){
		.pid = getpid(), .is_own = true, .ring = ring, .read = read_once(ring->written)
	};
	trace->lost_before = read_once(ring->lost);
	trace->has_queue_times = streq(getenv(WIRE_QUEUE_TIMES_VARIABLE) ?: "", "1");
	trace->reader.clock_offset_ns = time_namespace_offset_ns("monotonic");
	return 0;
}

void own_trace_close(struct own_trace *trace)
{
	reader_free(&trace->reader);
	trace->process = NULL;
}

int own_trace_read(struct own_trace *trace)
{
	struct cuda_process *process = trace->process;
	uint64_t sent_until_ns, written, first;
	int err;

	if (!process)
		return 0;
	sent_until_ns = read_once(process->ring->sent_until_ns);
	written = read_once(process->ring->written);
	first = process->read;
	err = reader_read(&trace->reader, process, monotonic_ns());
	/* The writer spares only the records that the other reader has yet to take. */
	process->rejected += read_once(process->ring->written) - first >
			     WIRE_RECORDS - 1 - wire_text_records(WIRE_NAME_BYTES);
	/* The reader stops at a job whose card has not been described yet. */
	if (process->read >= written)
		trace->sent_until_ns = sent_until_ns;
	return err;
}

bool own_trace_is_running(const struct own_trace *trace)
{
	return trace->process && read_once(trace->process->ring->state) == WIRE_TRACING;
}

bool own_trace_is_whole(const struct own_trace *trace, struct unavailable *why)
{
	const char *gap = "does not run under `drmscope run`, which would trace its CUDA jobs";
	char buffer[128];

	if (trace->process) {
		struct cuda_process so_far = *trace->process;

		so_far.lost -= trace->lost_before;
		so_far.state = so_far.state == WIRE_TRACING ? WIRE_FINISHED : so_far.state;
		gap = so_far.state == WIRE_NO_CUDA ?
			      "has not started CUDA, whose jobs alone can be traced" :
			      cuda_process_gap(&so_far, buffer, sizeof(buffer));
	}
	if (gap)
		unavailable_set(why, DRMSCOPE_NO_SUCH_READING, "this process %s", gap);
	return !gap;
}
