// SPDX-License-Identifier: MIT
/*
 * Carries the totals of release 0.1.0's pins over to new programs, while jobs go on.
 *
 * The new maps start as a copy of the old. The copy lacks the jobs that end before the new programs
 * are attached, and those programs do not know whose the jobs are that were queued by then. The old
 * programs are still attached and have both right. So we wait until those jobs have ended. From
 * then on both sets of programs count alike, and each new counter is corrected by its difference
 * from the old one.
 */
#include <errno.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "jobs/drm_sched/pins.h"
#include "jobs/drm_sched/released.h"

/* The longest timeout that the scheduler has by default for graphics jobs. */
#define WAIT_FOR_JOBS_NS (10 * NS_PER_SEC)
#define ATTEMPTS	 3

/* A difference is wrong while only one set of programs has seen an event, so take a median. */
#define SAMPLES	      9
#define SAMPLE_GAP_US 1000

/* A tenant's totals are consecutive 64-bit members. */
#define TENANT_TOTALS                                    \
	((offsetof(struct tenant_counts, last_done_ns) - \
	  offsetof(struct tenant_counts, busy_ns)) /     \
	 8)

/* One counter in the old maps and in the new. */
struct pair {
	const void *old;
	void *new;
	size_t size;
	/* For a union of busy times: the current busy period by the old entry, less by the new. */
	int64_t (*running_ns)(const struct pair *pair, uint64_t now_ns);
	const void *old_entry, *new_entry;
	bool is_outstanding; /* it is only compared */
	int64_t differences[SAMPLES];
};

struct migration {
	struct released_pins old;
	struct map_copy *copy;	/* the latest reading of those */
	char *maps[COUNT_MAPS]; /* the new ones */
	struct state seeded;
	VEC(struct pair) pairs;
	VEC(struct tenant_counts) unmatched[TABLE_COUNT]; /* that only the old maps have */
	bool out_of_memory;
};

static const void *old_entry(const struct migration *m, enum object map, size_t slot)
{
	return m->old.tables[map].mapped + slot * m->old.tables[map].entry_size;
}

static void *new_entry(const struct migration *m, enum object map, size_t slot)
{
	return m->maps[map] + slot * map_shapes[map].entry_size;
}

static void *copied_entry(const struct migration *m, enum object map, size_t slot)
{
	return (char *)map_copy_table(m->copy, map) + slot * map_shapes[map].entry_size;
}

static size_t map_bytes(enum object map)
{
	return map_shapes[map].entry_size * map_shapes[map].entries;
}

static void unmap_new(struct migration *m)
{
	for (enum object map = 0; map < COUNT_MAPS; map++)
		if (m->maps[map])
			munmap(m->maps[map], map_bytes(map));
	memset(m->maps, 0, sizeof(m->maps));
}

static int fill(const struct objects *objects, struct state *state, void *context)
{
	struct migration *m = context;
	struct map_copy *copy = m->copy;
	int err = released_read(&m->old, copy);

	if (err)
		return err;
	*state = m->seeded = copy->state;
	for (size_t slot = 0; slot < slots_used(state, MAP_RINGS); slot++)
		copy->rings[slot].started_ns = copy->rings[slot].queued =
			copy->rings[slot].running = 0;
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++)
		for (size_t slot = 0; slot < slots_used(state, tenant_maps[table]); slot++)
			((struct tenant_counts *)copied_entry(m, tenant_maps[table], slot))
				->outstanding = 0;

	unmap_new(m);
	for (enum object map = 0; map < COUNT_MAPS; map++) {
		void *mapped = mmap(NULL, map_bytes(map), PROT_READ | PROT_WRITE, MAP_SHARED,
				    objects->fds[map], 0);

		if (mapped == MAP_FAILED)
			return -errno;
		m->maps[map] = mapped;
		memcpy(mapped, copied_entry(m, map, 0),
		       slots_used(state, map) * map_shapes[map].entry_size);
	}
	return 0;
}

static void add_pair(struct migration *m, struct pair pair)
{
	m->out_of_memory |= !vec_append(&m->pairs, pair);
}

/* Pairs the counter @member of the entries `old` and `new`. More of the pair's members may follow.
 */
#define PAIR(member, ...)                                       \
	add_pair(m, (struct pair){ .old = &old->member,         \
				   .new = &new->member,         \
				   .size = sizeof(new->member), \
				   .old_entry = old,            \
				   .new_entry = new,            \
				   __VA_ARGS__ })

static int64_t device_running_ns(const struct pair *pair, uint64_t now_ns)
{
	const struct released_device *old = pair->old_entry;
	const struct device_counts *new = pair->new_entry;
	bool of_shaders = pair->new == &new->shader_busy_ns;
	uint64_t stamp = __atomic_load_n(&new->busy_rings, __ATOMIC_ACQUIRE);
	bool is_busy = of_shaders ? shaders_are_busy(stamp) : any_ring_is_busy(stamp);

	return released_span_ns(of_shaders ? &old->shader : &old->busy, now_ns) -
	       (is_busy ? sub_u64(now_ns, stamp_time_ns(stamp, now_ns)) : 0);
}

static int64_t ring_running_ns(const struct pair *pair, uint64_t now_ns)
{
	uint64_t old_ns = ((const struct released_ring *)pair->old_entry)->started_ns;
	uint64_t new_ns = ((const struct ring_counts *)pair->new_entry)->started_ns;

	return (new_ns ?: now_ns) - (old_ns ?: now_ns);
}

static void pair_device(struct migration *m, const struct released_device *old,
			struct device_counts *new)
{
	PAIR(busy_ns, .running_ns = device_running_ns);
	PAIR(shader_busy_ns, .running_ns = device_running_ns);
	PAIR(jobs);
	PAIR(errors);
}

static void pair_ring(struct migration *m, const struct released_ring *old, struct ring_counts *new)
{
	PAIR(busy_ns, .running_ns = old->flags & RING_PER_QUEUE ? ring_running_ns : NULL);
	PAIR(jobs);
	PAIR(errors);
	PAIR(wait_ns);
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		PAIR(causes[cause]);
	new->longest_job_ns = max_u64(new->longest_job_ns, old->longest_job_ns);
	new->longest_wait_ns = max_u64(new->longest_wait_ns, old->longest_wait_ns);
}

static void pair_histograms(struct migration *m, const struct ring_histograms *old,
			    struct ring_histograms *new)
{
	for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
		PAIR(job[bucket]);
		PAIR(wait[bucket]);
	}
}

static __u64 *totals_of(const struct tenant_counts *tenant)
{
	return (__u64 *)((const char *)tenant + offsetof(struct tenant_counts, busy_ns));
}

static void pair_tenant(struct migration *m, const struct tenant_counts *old,
			struct tenant_counts *new)
{
	if (!old->outstanding && !new->outstanding &&
	    !memcmp(totals_of(old), totals_of(new), TENANT_TOTALS * sizeof(__u64)))
		return;
	for (size_t i = 0; i < TENANT_TOTALS; i++)
		add_pair(m, (struct pair){ .old = &totals_of(old)[i],
					   .new = &totals_of(new)[i],
					   .size = sizeof(__u64) });
	PAIR(outstanding, .is_outstanding = true);
}

/* The entry that has @key in a table of tenants, or NULL. It is nearly always in @slot. */
static struct tenant_counts *find_tenant(const char *table, size_t entry_size, size_t count,
					 size_t slot, uint64_t key)
{
	for (size_t i = 0; i < count; i++) {
		size_t probe = (slot + i) % count;
		struct tenant_counts *tenant = (void *)(table + probe * entry_size);

		if (tenant->key == key && (!i || probe >= FIXED_SLOTS))
			return tenant;
	}
	return NULL;
}

static struct tenant_counts *find_new(const struct migration *m, enum object map, size_t old_slot)
{
	const struct tenant_counts *old = copied_entry(m, map, old_slot);

	return find_tenant(m->maps[map], map_shapes[map].entry_size,
			   slots_used(new_entry(m, MAP_STATE, 0), map), old_slot, old->key);
}

/* The two sets of programs may have folded different tenants to make room. */
static void pair_tenants(struct migration *m, enum tenant_table table)
{
	static const struct tenant_counts folded;
	enum object map = tenant_maps[table];

	m->unmatched[table].count = 0;
	for (size_t slot = 0; slot < slots_used(&m->copy->state, map); slot++) {
		const struct tenant_counts *old = copied_entry(m, map, slot);

		if (old->key && !find_new(m, map, slot))
			m->out_of_memory |= !vec_append(&m->unmatched[table], *old);
	}
	for (size_t slot = 0; slot < slots_used(new_entry(m, MAP_STATE, 0), map); slot++) {
		struct tenant_counts *new = new_entry(m, map, slot);

		if (new->key)
			pair_tenant(m,
				    find_tenant(old_entry(m, map, 0), m->old.tables[map].entry_size,
						map_shapes[map].entries, slot, new->key) ?:
					    &folded,
				    new);
	}
}

static void pair_all(struct migration *m)
{
	m->pairs.count = 0;
	for (size_t slot = 0; slot < slots_used(&m->seeded, MAP_DEVICES); slot++)
		pair_device(m, old_entry(m, MAP_DEVICES, slot), new_entry(m, MAP_DEVICES, slot));
	/* Rings that are told apart by address get new slots, which the old maps have empty. */
	for (size_t slot = 0; slot < slots_used(new_entry(m, MAP_STATE, 0), MAP_RINGS); slot++) {
		pair_ring(m, old_entry(m, MAP_RINGS, slot), new_entry(m, MAP_RINGS, slot));
		pair_histograms(m, old_entry(m, MAP_HISTOGRAMS, slot),
				new_entry(m, MAP_HISTOGRAMS, slot));
	}
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++)
		pair_tenants(m, table);
}

static int64_t difference(const struct migration *m, const struct pair *pair)
{
	int64_t running_ns =
		pair->running_ns ? pair->running_ns(pair, monotonic_ns() - m->old.clock_offset_ns) :
				   0;

	if (pair->size == sizeof(__u32))
		return (int32_t)(*(const volatile __u32 *)pair->old - *(volatile __u32 *)pair->new);
	return running_ns + *(const volatile __u64 *)pair->old - *(volatile __u64 *)pair->new;
}

static int compare_differences(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

/* Measures every difference. Returns whether both sets of programs know of the same jobs. */
static bool sample_pairs(struct migration *m)
{
	bool alike = true;

	for (int sample = 0; sample < SAMPLES; sample++) {
		usleep(SAMPLE_GAP_US);
		vec_for_each(pair, &m->pairs)
			pair->differences[sample] = difference(m, pair);
	}
	vec_for_each(pair, &m->pairs) {
		qsort(pair->differences, SAMPLES, sizeof(int64_t), compare_differences);
		alike &= !pair->is_outstanding || !pair->differences[SAMPLES / 2];
	}
	return alike;
}

/* The part of the job's time that came before the new programs were attached. */
static uint64_t earlier_part_ns(const struct migration *m, const struct executing_job *job)
{
	return sub_u64(((const struct state *)m->maps[MAP_STATE])->attached_ns, job->started_ns);
}

static uint64_t earlier_parts_ns(const struct migration *m)
{
	uint64_t sum_ns = 0;

	vec_for_each(job, &m->copy->executing)
		sum_ns += earlier_part_ns(m, job);
	return sum_ns;
}

#define add_to(counter, gain) __atomic_fetch_add(counter, gain, __ATOMIC_RELAXED)

/* Whether it is the first of its ring's executing jobs that began before the attach. */
static bool is_first_of_ring(const struct migration *m, const struct executing_job *job)
{
	for (const struct executing_job *other = m->copy->executing.items; other < job; other++)
		if (other->ring_slot == job->ring_slot && earlier_part_ns(m, other))
			return false;
	return true;
}

/*
 * For a job that has outlasted the wait. The new programs learn of it only when it ends. They then
 * charge its time since the attach to `unknown`, add to each union the time since that last
 * changed, and raise the union to at least its `migrated_ns` plus the time since the attach.
 */
static void add_earlier_part(struct migration *m, const struct executing_job *job)
{
	struct ring_counts *ring = new_entry(m, MAP_RINGS, job->ring_slot % MAX_RINGS);
	struct device_counts *device = new_entry(m, MAP_DEVICES, ring->device_slot);
	const struct device_counts *old = &m->copy->devices[ring->device_slot];
	__u64 stamp = __atomic_load_n(&device->busy_rings, __ATOMIC_ACQUIRE);
	uint64_t part_ns = earlier_part_ns(m, job);
	uint64_t since_attach_ns = m->copy->now_ns - job->started_ns - part_ns;

	if (!part_ns)
		return;
	/* The device's total now reaches to the present, so mark that as its last change. */
	if (!any_ring_is_busy(stamp))
		__sync_bool_compare_and_swap(&device->busy_rings, stamp,
					     m->copy->now_ns << STAMP_SHIFT);
	device->migrated_ns = sub_u64(old->busy_ns, since_attach_ns);
	if (ring->engine <= ENGINE_COMPUTE)
		device->migrated_shader_ns = sub_u64(old->shader_busy_ns, since_attach_ns);
	/* A per-queue ring's last change is out of our reach, so its total goes back to the attach.
	 */
	if (is_first_of_ring(m, job)) {
		uint64_t change_ns = ring->flags & RING_PER_QUEUE ? -since_attach_ns : part_ns;

		ring->migrated_ns = add_to(&ring->busy_ns, change_ns) + change_ns;
	}

	for (enum tenant_table table = 0; table < TABLE_COUNT; table++) {
		struct tenant_counts *owner =
			find_new(m, tenant_maps[table], job->tenant_slots[table]) ?:
				new_entry(m, tenant_maps[table],
					  FIXED_SLOT(ring->device_slot, TENANT_OTHER));

		add_to(&owner->busy_ns, part_ns);
		add_to(&owner->engines_ns[ring->engine % ENGINE_COUNT], part_ns);
	}
}

static void apply_differences(struct migration *m)
{
	vec_for_each(pair, &m->pairs) {
		if (pair->size == sizeof(__u64))
			add_to((__u64 *)pair->new, pair->differences[SAMPLES / 2]);
		else if (!pair->is_outstanding)
			add_to((__u32 *)pair->new, pair->differences[SAMPLES / 2]);
	}
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++) {
		vec_for_each(old, &m->unmatched[table]) {
			struct tenant_counts *other = new_entry(
				m, tenant_maps[table], FIXED_SLOT(old->device_slot, TENANT_OTHER));

			for (size_t i = 0; i < TENANT_TOTALS; i++)
				add_to(&totals_of(other)[i], totals_of(old)[i]);
		}
	}
	vec_for_each(job, &m->copy->executing)
		add_earlier_part(m, job);
}

/* Returns -EAGAIN if a ring has had its first job since the copy, as its slot may then differ. */
static int correct(struct migration *m, const struct log *log)
{
	uint64_t deadline_ns = monotonic_ns() + WAIT_FOR_JOBS_NS, parts_ns = 0;
	int alike_passes = 0;

	for (;;) {
		bool job_ended;
		int err = released_read(&m->old, m->copy);

		if (err || m->copy->state.rings_used != m->seeded.rings_used)
			return err ?: -EAGAIN;
		job_ended = parts_ns != earlier_parts_ns(m);
		parts_ns = earlier_parts_ns(m);
		/* The last of the earlier jobs may have ended during the first pass that was alike.
		 */
		if (alike_passes >= 2 || (monotonic_ns() > deadline_ns && !job_ended))
			break;
		pair_all(m);
		alike_passes = sample_pairs(m) ? alike_passes + 1 : 0;
	}
	if (m->out_of_memory)
		return -ENOMEM;
	apply_differences(m);
	if (!alike_passes)
		log_message(
			log, DRMSCOPE_LOG_ADVICE,
			"some jobs have outlasted the migration; the rest of their time goes to "
			"the tenant `unknown`");
	return 0;
}

int pins_migrate(const char *dir, struct objects *objects, const struct log *log)
{
	struct migration m = { .copy = calloc(1, sizeof(*m.copy)) };
	int err = released_open(&m.old, dir), attempts = 0;
	struct unavailable why = { 0 };

	if (!err && !m.copy)
		err = -ENOMEM;
	for (enum object map = 0; map < COUNT_MAPS && !err; map++)
		err = m.old.tables[map].mapped ? 0 : -EACCES;
	objects_init(objects);
	while (!err || (err == -EAGAIN && ++attempts < ATTEMPTS)) {
		err = objects_load_seeded(objects, &(struct seed){ fill, &m }, log, &why) ?:
			      correct(&m, log);
		if (!err)
			break;
		objects_close(objects);
	}
	unmap_new(&m);
	vec_free(&m.pairs);
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++)
		vec_free(&m.unmatched[table]);
	released_close(&m.old);
	map_copy_free(m.copy);
	return err ? log_error(
			     log, err,
			     "cannot migrate the pins in %s (%s); they go on counting, and --replace would discard them",
			     dir, why.detail[0] ? why.detail : strerror(-err)) :
		     0;
}
