// SPDX-License-Identifier: GPL-2.0
/* The exporter over more cards than the lab has, as its benchmark makes them up. */
#include "serve/fleet.h"

#include "support/harness.h"
#include "support/lab.h"
#include "support/scrape.h"

#define CARDS 4

TEST(pods_that_came_between_two_idle_readings_are_all_named)
{
	struct server server;

	lab_reset("");
	fleet_create(CARDS, 1);
	server = serve("drmscope serve --block-rate 0 --pin-dir " FLEET_PINS);
	for (int pods = 10; pods <= 20; pods += 10) {
		const char *page;

		fleet_set_cgroups(pods);
		page = scrape(&server);
		EXPECT_NUMBER(pods, sample(page, "drmscope_cgroup_info", ""));
		for (int pod = 0; pod < pods; pod++)
			EXPECT_NUMBER(1,
				      sample(page, "drmscope_cgroup_info",
					     formatted("container=\"main\",pod=\"pod-%d\",", pod)));
	}
	finish(&server.child, SIGTERM);
	must("drmscope detach --pin-dir " FLEET_PINS);
}

TEST_HARNESS_MAIN
