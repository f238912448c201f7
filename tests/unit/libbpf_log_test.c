// SPDX-License-Identifier: GPL-2.0
/* Sharing libbpf's one print callback with the host program. */
#include "support/harness.h"

#include <bpf/libbpf.h>
#include <pthread.h>

#include "jobs/drm_sched/libbpf_log.h"

static int host_messages;
static pthread_barrier_t step;

static int host_print(enum libbpf_print_level level, const char *format, va_list args)
{
	host_messages += level == LIBBPF_WARN;
	return 0;
}

static void count_message(void *count, enum drmscope_log_level level, const char *message)
{
	++*(int *)count;
}

static void make_libbpf_warn(void)
{
	bpf_object__close(bpf_object__open_file("/nonexistent", NULL));
}

static void *begin_second_and_end_last(void *messages)
{
	libbpf_log_begin(&(struct log){ count_message, messages });
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	make_libbpf_warn();
	libbpf_log_end();
	return NULL;
}

TEST(the_host_keeps_its_callback_when_two_threads_overlap)
{
	int first = 0, second = 0, each;
	pthread_t thread;

	libbpf_set_print(host_print);
	pthread_barrier_init(&step, NULL, 2);
	libbpf_log_begin(&(struct log){ count_message, &first });
	make_libbpf_warn();
	each = first;
	ASSERT_GT(each, 0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, begin_second_and_end_last, &second));
	pthread_barrier_wait(&step);
	libbpf_log_end();
	make_libbpf_warn(); /* as the host, while the other thread is still loading */
	pthread_barrier_wait(&step);
	pthread_join(thread, NULL);

	EXPECT_EQ(each, first);
	EXPECT_EQ(each, second);
	EXPECT_EQ(each, host_messages);
	EXPECT_TRUE(libbpf_set_print(NULL) == host_print);
}

TEST(a_callback_that_the_host_sets_meanwhile_stays)
{
	libbpf_log_begin(NULL);
	libbpf_set_print(host_print);
	libbpf_log_end();
	EXPECT_TRUE(libbpf_set_print(NULL) == host_print);
}

TEST(nothing_goes_to_stderr)
{
	FILE *file = tmpfile();

	ASSERT_NE(NULL, file);
	ASSERT_EQ(STDERR_FILENO, dup2(fileno(file), STDERR_FILENO));
	libbpf_log_begin(NULL);
	make_libbpf_warn();
	libbpf_log_end();
	EXPECT_EQ(0, lseek(STDERR_FILENO, 0, SEEK_END));
	make_libbpf_warn();
	EXPECT_GT(lseek(STDERR_FILENO, 0, SEEK_END), 0);
	fclose(file);
}

TEST_HARNESS_MAIN
