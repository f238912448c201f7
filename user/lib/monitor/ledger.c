// SPDX-License-Identifier: MIT
#include "monitor/ledger.h"

#include "base/clock.h"
#include "base/util.h"
#include "device/drivers.h"

/* A client may turn up again in a process that inherited it, and must not be counted anew. */
#define REMEMBER_NS (60 * NS_PER_SEC)

/* What one engine's counter adds. */
struct step {
	uint64_t ns;
	uint64_t earlier_ns; /* that belongs to no known interval */
	enum knowledge knowledge;
};

struct client *ledger_client(struct ledger *ledger, uint64_t id)
{
	struct client *client;

	vec_for_each(known, &ledger->clients)
		if (known->id == id)
			return known;
	client = vec_push(&ledger->clients);
	if (client)
		*client = (struct client){ .id = id };
	return client;
}

void ledger_forget_closed(struct ledger *ledger, uint64_t now_ns)
{
	for (size_t i = ledger->clients.count; i--;)
		if (now_ns > ledger->clients.items[i].read_ns + REMEMBER_NS)
			vec_remove(&ledger->clients, i);
}

static int engine_index(struct ledger *ledger, const char *name)
{
	for (int i = 0; i < FDINFO_ENGINES; i++) {
		if (!ledger->engines[i][0])
			copy_text(ledger->engines[i], NAME_BYTES, name);
		if (streq(ledger->engines[i], name))
			return i;
	}
	return -1;
}

/* Drivers may report less than last time; hold the higher value until they catch up. */
static uint64_t advance(uint64_t *highest, uint64_t value)
{
	uint64_t gained = sub_u64(value, *highest);

	*highest += gained;
	return gained;
}

static struct step step_ns(struct client_counter *counter, const struct fdinfo_engine *engine,
			   enum arrival arrival)
{
	uint64_t ns = advance(&counter->highest, engine->busy_ns);

	if (arrival == ARRIVED_IN_INTERVAL)
		return (struct step){ .ns = ns, .knowledge = KNOWN_RATE };
	return (struct step){ .earlier_ns = arrival == ARRIVED_SOMETIME ? ns : 0,
			      .knowledge = KNOWN_TOTAL };
}

static uint64_t scale(uint64_t cycles, double ns_per_cycle)
{
	double ns = cycles * ns_per_cycle;

	return ns < (double)INT64_MAX ? (uint64_t)ns : 0;
}

static struct step step_cycles(struct client_counter *counter, const struct fdinfo_engine *engine,
			       enum arrival arrival, uint64_t elapsed_ns)
{
	uint64_t cycles = advance(&counter->highest, engine->cycles);
	uint64_t ticks = sub_u64(engine->total_cycles, counter->total_cycles);
	bool has_clock = counter->total_cycles && ticks; /* it restarts when the card has slept */
	struct step step = { .knowledge = KNOWN_RATE };

	counter->total_cycles = engine->total_cycles;
	if (!has_clock) {
		counter->owed_cycles += arrival == ARRIVED_BEFORE_START ? 0 : cycles;
		return (struct step){ .knowledge = KNOWN_CYCLES };
	}
	step.ns = scale(cycles, (double)elapsed_ns / ticks);
	step.earlier_ns = scale(counter->owed_cycles, (double)elapsed_ns / ticks);
	counter->owed_cycles = 0;
	return step;
}

static void learn(struct usage *usage, enum knowledge knowledge)
{
	if (knowledge > usage->knowledge)
		usage->knowledge = knowledge;
}

void ledger_read(struct ledger *ledger, struct client *client, const struct fdinfo *info,
		 uint64_t now_ns, enum arrival arrival, struct usage *gain)
{
	*gain = (struct usage){ 0 };
	if (client->read_ns)
		arrival = ARRIVED_IN_INTERVAL;
	for (size_t i = 0; i < info->engine_count; i++) {
		const struct fdinfo_engine *engine = &info->engines[i];
		int index = engine_index(ledger, engine->name);
		struct step step;

		if (index >= 0 && engine->has_ns)
			step = step_ns(&client->counters[index], engine, arrival);
		else if (index >= 0 && engine->has_cycles && engine->total_cycles)
			step = step_cycles(&client->counters[index], engine, arrival,
					   now_ns - client->read_ns);
		else
			continue;
		gain->engines_ns[fdinfo_engine_kind(engine->name)] += step.ns + step.earlier_ns;
		gain->shares_ns[index] = step.ns / engine->capacity;
		gain->gained_ns += step.ns;
		learn(gain, step.knowledge);
	}
	if (!gain->knowledge && driver_traits(info->driver)->fdinfo_omits_idle_engines)
		learn(gain, arrival == ARRIVED_IN_INTERVAL ? KNOWN_RATE : KNOWN_TOTAL);
	else if (!gain->knowledge)
		learn(gain, KNOWN_NO_COUNTER);
	gain->counted = gain->knowledge <= KNOWN_TOTAL;
	client->read_ns = now_ns;
}

void usage_begin_interval(struct usage *usage)
{
	usage->knowledge = KNOWN_NOTHING;
	usage->gained_ns = 0;
	memset(usage->shares_ns, 0, sizeof(usage->shares_ns));
}

void usage_add(struct usage *usage, const struct usage *gain)
{
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		usage->engines_ns[engine] += gain->engines_ns[engine];
	for (int i = 0; i < FDINFO_ENGINES; i++)
		usage->shares_ns[i] += gain->shares_ns[i];
	usage->gained_ns += gain->gained_ns;
	usage->counted |= gain->counted;
	learn(usage, gain->knowledge);
}

uint64_t usage_busiest_ns(const struct usage *usage)
{
	uint64_t busiest_ns = 0;

	for (int i = 0; i < FDINFO_ENGINES; i++)
		busiest_ns = max_u64(busiest_ns, usage->shares_ns[i]);
	return busiest_ns;
}
