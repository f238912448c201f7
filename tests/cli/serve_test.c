// SPDX-License-Identifier: GPL-2.0
/* The exporter as its clients and its operator see it, over a sysroot. */
#include <poll.h>
#include <sys/socket.h>

#include "cmd/serve/http.h"
#include "cmd/serve/listener.h"
#include "cmd/serve/rate_limit.h"
#include "support/devices.h"
#include "support/harness.h"
#include "support/scrape.h"

#define CARD "0000:03:00.0"

static const char *sysroot(void)
{
	const char *root = scratch_dir(), *device = add_card(root, 0, CARD, "amdgpu", "1002:73BF");

	put_file(device, "gpu_busy_percent", "25\n");
	put_file(device, "hwmon/hwmon0/name", "amdgpu\n");
	put_file(device, "hwmon/hwmon0/temp1_input", "61500\n");
	put_file(device, "hwmon/hwmon0/temp1_label", "edge\n");
	return root;
}

static struct server serve_sysroot(const char *options)
{
	return serve("drmscope serve --sysroot %s %s", sysroot(), options);
}

TEST(figures_have_base_units_and_absent_ones_a_reason)
{
	struct server server = serve_sysroot("");
	struct answer answer = get(server.port, "/metrics");
	struct result result;

	EXPECT_CONTAINS(answer.head, "Content-Type: text/plain; version=0.0.4");
	EXPECT_CONTAINS(answer.body, "\ndrmscope_temperature_celsius{device=\"" CARD
				     "\",sensor=\"edge\"} 61.5\n");
	EXPECT_NUMBER(0.25, sample(answer.body, "drmscope_driver_busy_ratio", CARD));
	EXPECT_NUMBER(1, sample(answer.body, "drmscope_device_info", "driver=\"amdgpu\""));
	EXPECT_NUMBER(1, sample(answer.body, "drmscope_source_info",
				"metric=\"drmscope_temperature_celsius\",source=\"hwmon\""));
	EXPECT_TRUE(isnan(sample(answer.body, "drmscope_power_watts", "")));
	EXPECT_NUMBER(1, sample(answer.body, "drmscope_unavailable_info",
				"metric=\"drmscope_power_watts\",reason=\"no_such_reading\""));
	result = finish(&server.child, SIGTERM);
	EXPECT_EQ(0, result.status);
	EXPECT_EQ(1, count_lines(result.err));
}

/* The stand-in for NVML says that the exporter's parent keeps its first card 60 % busy. */
TEST(nvidias_tenants_are_billed_by_their_sampled_load)
{
	static const char busy[] = "drmscope_process_busy_seconds_total";
	static const char when[] = "drmscope_reading_timestamp_seconds";
	const char *first, *last;
	struct server server;

	if (!access("/sys/bus/pci/drivers/nvidia", F_OK))
		SKIP(return, "this machine has NVIDIA's own driver");
	setenv("LD_LIBRARY_PATH", stand_in_dir(), 1);
	server = serve("drmscope serve --processes -d 0000:e1:00.0");
	for (int poll = 0; isnan(sample(first = scrape(&server), busy, "")) && poll < 200; poll++)
		sleep_ms(100);
	sleep_ms(2000);
	last = scrape(&server);
	EXPECT_WITHIN_PERCENT(0.6 * (sample(last, when, "") - sample(first, when, "")),
			      sample(last, busy, "") - sample(first, busy, ""), 25);
	EXPECT_CONTAINS(last, formatted("metric=\"%s\",source=\"nvml\"", busy));
	if (strstr(last, "drmscope_cgroup_info"))
		EXPECT_TRUE(sample(last, "drmscope_cgroup_busy_seconds_total", "") > 0);
}

TEST(each_request_gets_its_status)
{
	static const struct {
		const char *request;
		int status;
	} cases[] = {
		{ "GET / HTTP/1.0\r\n\r\n", 200 },
		{ "GET /healthz HTTP/1.0\r\n\r\n", 200 },
		{ "HEAD /metrics HTTP/1.0\r\n\r\n", 200 },
		{ "GET /metrics?x=1 HTTP/1.0\r\n\r\n", 200 },
		{ "GET /metrics/ HTTP/1.0\r\n\r\n", 404 },
		{ "POST /metrics HTTP/1.0\r\n\r\n", 405 },
		{ "GET /metrics HTTP/1.0\r\nContent-Length: 999999999\r\n\r\n", 400 },
	};
	struct server server = serve_sysroot("");

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_EQ(cases[i].status, exchange(server.port, cases[i].request).status);
	EXPECT_CONTAINS(get(server.port, "/").body, "href=\"metrics\"");
	EXPECT_NE(200, get(server.port, formatted("/metrics?%0*d", HTTP_REQUEST_BYTES, 0)).status);
	EXPECT_EQ(200, get(server.port, "/metrics").status);
}

TEST(slow_clients_keep_no_scrape_out)
{
	struct server server = serve_sysroot("");
	struct pollfd clients[3 * HTTP_MAX_CONNECTIONS];

	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		clients[i] = (struct pollfd){ .fd = dial(server.port), .events = POLLIN };
		send(clients[i].fd, "GET /met", 8, MSG_NOSIGNAL);
	}
	EXPECT_EQ(200, get(server.port, "/metrics").status);
	/* The oldest have been closed, and not left to time out. */
	EXPECT_LE(2 * HTTP_MAX_CONNECTIONS, poll(clients, ARRAY_SIZE(clients), 0));
	EXPECT_EQ(0, finish(&server.child, SIGINT).status);
}

static int status_with(const struct server *server, const char *authorization)
{
	return exchange(server->port,
			formatted("GET /metrics HTTP/1.0\r\nAuthorization: %s\r\n\r\n",
				  authorization))
		.status;
}

TEST(metrics_need_the_token_and_health_does_not)
{
	static const char *const wrong[] = { "Bearer", "Bearer sesam", "Bearer sesamesesame",
					     "Bearer Sesame", "Basic sesame" };
	const char *dir = scratch_dir();
	struct server server;

	put_file(dir, "token", "sesame\n");
	server = serve_sysroot(formatted("--token-file %s/token", dir));
	EXPECT_EQ(401, get(server.port, "/metrics").status);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		EXPECT_EQ(401, status_with(&server, wrong[i]));
	EXPECT_EQ(200, status_with(&server, "Bearer sesame"));
	EXPECT_EQ(200, get(server.port, "/healthz").status);
}

TEST(with_a_certificate_it_speaks_only_tls)
{
	const char *dir = scratch_dir();
	struct server server;

	must("cd %s && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
	     "-keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1",
	     dir);
	server = serve_sysroot(formatted("--tls-cert %s/cert --tls-key %s/key", dir, dir));
	EXPECT_CONTAINS(must("curl -sf --noproxy '*' --cacert %s/cert https://127.0.0.1:%d/metrics",
			     dir, server.port),
			"drmscope_device_info");
	EXPECT_EQ(0, get(server.port, "/metrics").status);
}

TEST(the_textfile_is_written_once_for_all_to_read)
{
	const char *dir = scratch_dir();

	must("umask 077; drmscope serve --sysroot %s --textfile %s/gpu.prom", sysroot(), dir);
	EXPECT_STREQ("644 gpu.prom\n", must("cd %s && stat -c '%%a %%n' *", dir));
	EXPECT_NUMBER(61.5,
		      sample(must("cat %s/gpu.prom", dir), "drmscope_temperature_celsius", ""));
}

TEST(the_textfile_is_whole_whenever_it_is_read)
{
	const char *dir = scratch_dir();
	struct child child =
		start("exec drmscope serve --sysroot %s --textfile %s/f -i 10ms", sysroot(), dir);
	const char *first, *page;

	while (access(formatted("%s/f", dir), F_OK))
		sleep_ms(10);
	first = must("cat %s/f", dir);
	do {
		page = must("cat %s/f", dir);
		EXPECT_EQ(count_lines(first), count_lines(page));
	} while (sample(page, "drmscope_readings_total", "") <
		 sample(first, "drmscope_readings_total", "") + 30);
	EXPECT_EQ(0, finish(&child, SIGTERM).status);
	EXPECT_STREQ("f\n", must("ls %s", dir));
}

TEST(a_mistake_gets_one_line)
{
	static const struct {
		const char *options;
		int status;
		const char *words;
	} cases[] = {
		{ "--listen 9867", 2, "--listen takes" },
		{ "-i 5s", 2, "is for --textfile" },
		{ "--state-dir ''", 2, "--state-dir takes" },
		{ "--tls-key empty", 2, "go together" },
		{ "--textfile f --token-file empty", 2, "not for --textfile" },
		{ "--token-file absent", 1, "absent: No such file" },
		{ "--token-file empty", 1, "empty is empty" },
		{ "--token-file words", 1, "one token" },
		{ "--listen 127.0.0.1:0 --tls-key words --tls-cert words", 1, "the key words" },
		{ "--textfile absent/f -i 1s", 1, "absent/f: No such file" },
		{ "--textfile fifo", 1, "no regular file" },
	};
	const char *root = sysroot();
	struct server holder = serve_sysroot("");
	struct result result;

	must("cd %s && touch empty && echo two words >words && mkfifo fifo", root);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		result = run("cd %s && drmscope serve --sysroot . %s", root, cases[i].options);
		EXPECT_EQ(cases[i].status, result.status);
		EXPECT_CONTAINS(result.err, cases[i].words);
		EXPECT_EQ(1, count_lines(result.err));
	}
	result = run("drmscope serve --sysroot %s --listen 127.0.0.1:%d", root, holder.port);
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "Address already in use");
}

TEST(addresses_are_numeric)
{
	static const char *const good[][2] = {
		{ "127.0.0.1:9867", "127.0.0.1:9867" },
		{ "localhost:1", "127.0.0.1:1" },
		{ "[::1]:80", "[::1]:80" },
		{ ":9867", "[::]:9867" },
	};
	static const char *const bad[] = { "", ":", "::1:80", "[:80", "name:80", ":65536", ":8x" };
	char text[ADDRESS_TEXT_BYTES];
	union address address;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		ASSERT_TRUE(address_parse(good[i][0], &address));
		EXPECT_STREQ(good[i][1], address_format(&address, text));
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_FALSE(address_parse(bad[i], &address));
}

TEST(scrapes_move_readings_and_add_none)
{
	static const int scrape_periods[] = { 1, 70, 1500, 10000 };

	for (size_t i = 0; i < ARRAY_SIZE(scrape_periods); i++) {
		struct pace pace = { .interval_ns = 1000 };
		int readings = 0, stale = 0;

		for (uint64_t now = 5000; now < 105000; now++) {
			bool scraped = now % scrape_periods[i] == 0;
			bool read = pace_take(&pace, now, scraped);

			readings += read;
			stale += scraped && !read;
		}
		EXPECT_BETWEEN(100, 100 + PACE_EARLY_READINGS, readings);
		EXPECT_EQ(scrape_periods[i]<1000, stale> 0);
	}
}

TEST_HARNESS_MAIN
