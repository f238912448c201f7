// SPDX-License-Identifier: GPL-2.0
/* The exporter as its clients and its operator see it, over a sysroot. */
#include <poll.h>
#include <sys/socket.h>

#include "cmd/serve/service.h"
#include "support/devices.h"
#include "support/harness.h"
#include "support/scrape.h"

#define CARD "0000:03:00.0"

static const char *sysroot(void)
{
	const char *root = scratch_dir(), *device = add_card(root, 0, CARD, "amdgpu", "1002:73BF");

	put_file(device, "gpu_busy_percent", "25\n");
	put_file(device, "unique_id", "0123456789abcdef\n");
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
	EXPECT_CONTAINS(answer.body, ",uuid=\"GPU-0123456789abcdef\"");
	EXPECT_NUMBER(1, sample(answer.body, "drmscope_source_info",
				"metric=\"drmscope_temperature_celsius\",source=\"hwmon\""));
	EXPECT_TRUE(isnan(sample(answer.body, "drmscope_power_watts", "")));
	EXPECT_NUMBER(1, sample(answer.body, "drmscope_unavailable_info",
				"metric=\"drmscope_power_watts\",reason=\"no_such_reading\""));
	result = finish(&server.child, SIGTERM);
	EXPECT_EQ(0, result.status);
	EXPECT_EQ(1, count_lines(result.err));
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

TEST(idle_clients_leave_a_reading_its_descriptors)
{
	struct server server = serve(
		"prlimit --nofile=40 drmscope serve --sysroot %s --read-interval 10ms", sysroot());
	double readings;

	for (int i = 0; i < HTTP_MAX_CONNECTIONS; i++)
		dial(server.port);
	readings = sample(scrape(&server), "drmscope_readings_total", "");
	while (sample(scrape(&server), "drmscope_readings_total", "") == readings)
		continue;
	EXPECT_NUMBER(61.5, sample(scrape(&server), "drmscope_temperature_celsius", ""));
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
		{ "--token-file marked", 1, "byte order mark" },
		{ "--textfile -", 2, "--textfile takes" },
		{ "--listen 127.0.0.1:0 --tls-key words --tls-cert words", 1, "the key words" },
		{ "--textfile absent/f -i 1s", 1, "absent/f: No such file" },
		{ "--textfile fifo", 1, "not a regular file" },
	};
	const char *root = sysroot();
	struct server holder = serve_sysroot("");
	struct result result;

	must("cd %s && touch empty && echo two words >words && mkfifo fifo", root);
	put_file(root, "marked", "\xef\xbb\xbfsesame\n");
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

/* The tests below run the service in their own process, by a clock of their own. */
static struct service service;
static uint64_t now_ns = 1000 * NS_PER_SEC;
static int port;

static void start_service(const char *textfile)
{
	struct drmscope_options monitor_options = { .size = sizeof(monitor_options),
						    .sysroot = sysroot() };
	struct service_options options = {
		.exporter = { .max_tenants = 1, .state_file = "/nonexistent/state" },
		.textfile = textfile,
		.write_interval_ns = 15 * NS_PER_SEC,
		.read_interval_ns = NS_PER_SEC,
	};
	struct http_options http = { 0 };
	struct drmscope *monitor;

	if (drmscope_open(&monitor_options, &monitor) ||
	    !address_parse("127.0.0.1:0", &http.address))
		give_up("no monitor");
	service_init(&service, monitor, &options);
	if (!service_listen(&service, &http))
		give_up("no server");
	port = ntohs(http.address.v4.sin_port);
	service_step(&service, now_ns);
}

/* Moves the clock on, and calls the service whenever it has asked to be called. */
static void pass_time(uint64_t ns)
{
	uint64_t end_ns = now_ns + ns, due_ns;

	while ((due_ns = service_step(&service, now_ns)) <= end_ns)
		now_ns = due_ns;
	now_ns = end_ns;
}

static bool is_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0);
}

static void scrape_now(void)
{
	static const char request[] = "HEAD /metrics HTTP/1.0\r\n\r\n";
	int fd = dial(port);

	send(fd, request, strlen(request), MSG_NOSIGNAL);
	while (!is_readable(fd))
		service_step(&service, now_ns);
	close(fd);
}

TEST(scrapes_move_readings_and_add_none)
{
	static const uint64_t periods_ms[] = { 70, 1500, 10100 };

	start_service(NULL);
	for (size_t i = 0; i < ARRAY_SIZE(periods_ms); i++) {
		uint64_t first = service.exporter.readings, start_ns = now_ns;
		int stale = 0;

		while (now_ns < start_ns + 30 * NS_PER_SEC) {
			uint64_t before;

			pass_time(periods_ms[i] * NS_PER_MS);
			before = service.exporter.readings;
			scrape_now();
			stale += service.exporter.readings == before;
		}
		EXPECT_BETWEEN(27, 33, service.exporter.readings - first);
		EXPECT_EQ(i == 0, stale != 0);
	}
}

TEST(a_service_that_was_stopped_does_not_catch_up)
{
	start_service(NULL);
	now_ns += 3600 * NS_PER_SEC;
	pass_time(NS_PER_SEC / 2);
	EXPECT_EQ(2, service.exporter.readings);
}

TEST(the_textfile_is_written_once_an_interval)
{
	const char *path = formatted("%s/f", scratch_dir());

	start_service(path);
	ASSERT_EQ(0, unlink(path));
	pass_time(14 * NS_PER_SEC);
	EXPECT_EQ(-1, access(path, F_OK));
	pass_time(NS_PER_SEC);
	EXPECT_EQ(0, access(path, F_OK));
}

TEST(a_client_that_trickles_is_closed_after_30_seconds)
{
	int client;

	start_service(NULL);
	client = dial(port);
	scrape_now(); /* by the end of which the server has accepted the first client too */
	for (int second = 0; second < 31; second++) {
		EXPECT_FALSE(is_readable(client));
		send(client, "G", 1, MSG_NOSIGNAL);
		pass_time(NS_PER_SEC);
	}
	EXPECT_EQ(1, poll(&(struct pollfd){ .fd = client, .events = POLLIN }, 1, 5000));
}

TEST_HARNESS_MAIN
