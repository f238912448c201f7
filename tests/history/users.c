// SPDX-License-Identifier: GPL-2.0
#include "users.h"

#include <math.h>
#include <signal.h>

#include "support/lab.h"
#include "support/scrape.h"

#define FIRST_UID 2000
#define MAX_USERS 10

static void run_round(double *truth_ns, int users, int processes)
{
	for (int user = 0; user < users; user++) {
		const char *line =
			must("setpriv --reuid %d gpuload --job 10ms --count 5 --processes %d",
			     FIRST_UID + user, processes);

		for (; *line; line = strchr(line, '\n') + 1)
			truth_ns[user] += number_at(parse_json(line), "/busy_ns");
	}
}

double error_across_kill(const char *history, int users, const int processes[3])
{
	struct server server = serve("drmscope serve --history %s", history);
	double truth_ns[MAX_USERS] = { 0 }, worst = 0;
	json_object *result;

	run_round(truth_ns, users, processes[0]);
	finish(&server.child, SIGKILL);
	run_round(truth_ns, users, processes[1]);
	server = serve("drmscope serve --history %s", history);
	run_round(truth_ns, users, processes[2]);
	finish(&server.child, SIGTERM);

	result = parse_json(must("drmscope usage --json --history %s", history));
	for (int user = 0; user < users && !isnan(worst); user++) {
		json_object *row = find(result, "/rows", "uid", formatted("%d", FIRST_UID + user));
		double error = 100 * fabs(number_at(row, "/busy_ns") / truth_ns[user] - 1);

		worst = error <= worst ? worst : error; /* which keeps a NaN */
	}
	return worst;
}
