// SPDX-License-Identifier: MIT
/* Accepting injected processes, and mapping their rings. */
#include "jobs/injected/injected.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/clock.h"

/* Well below the usual limit of 1,024 descriptors. */
#define MAX_CONNECTIONS 512
/* A process that ends this soon after the command is still waited for. */
#define LAST_RECORDS_NS NS_PER_SEC

/* The order in `settings`. */
enum {
	KEY_SETTING,
	QUEUE_TIMES_SETTING,
	CUDA_SETTING,
	NVTX_SETTING
};

struct connection {
	int socket;	/* -1 once the other end has closed */
	size_t process; /* its index in the reader plus one; 0 until it has greeted */
};

static bool set(struct injection *injection, size_t index, const char *name, const char *value)
{
	char *setting;

	if (asprintf(&setting, "%s=%s", name, value) < 0)
		return false;
	free(injection->settings[index]);
	injection->settings[index] = setting;
	return true;
}

/* Whether the variable is free to name @library. An outer drmscope's setting gives way. */
static bool is_free(const char *variable, const char *library)
{
	const char *value = getenv(variable);

	return !value || !*value || streq(basename(value), basename(library));
}

int injection_new(const char *library, unsigned int flags, struct injection **opened)
{
	struct injection *injection;

	if (!is_free("CUDA_INJECTION64_PATH", library))
		return -EEXIST;
	injection = calloc(1, sizeof(*injection));
	if (!injection)
		return -ENOMEM;
	injection->listener = -1;
	injection->reader.clock_offset_ns = time_namespace_offset_ns("monotonic");
	if (!set(injection, QUEUE_TIMES_SETTING, WIRE_QUEUE_TIMES_VARIABLE,
		 flags & DRMSCOPE_INJECT_QUEUE_TIMES ? "1" : "0") ||
	    !set(injection, CUDA_SETTING, "CUDA_INJECTION64_PATH", library) ||
	    (is_free("NVTX_INJECTION64_PATH", library) &&
	     !set(injection, NVTX_SETTING, "NVTX_INJECTION64_PATH", library))) {
		injection_free(injection);
		return -ENOMEM;
	}
	*opened = injection;
	return 0;
}

static void disconnect_all(struct injection *injection)
{
	close_fd(&injection->listener);
	vec_for_each(connection, &injection->connections)
		close_fd(&connection->socket);
	vec_free(&injection->connections);
	vec_for_each(process, &injection->reader.processes)
		if (process->ring)
			munmap(process->ring, sizeof(*process->ring));
}

void injection_free(struct injection *injection)
{
	if (!injection)
		return;
	disconnect_all(injection);
	reader_free(&injection->reader);
	for (size_t i = 0; i < ARRAY_SIZE(injection->settings); i++)
		free(injection->settings[i]);
	vec_free(&injection->environment);
	free(injection);
}

static bool is_replaced(const struct injection *injection, const char *setting)
{
	for (size_t i = 0; i < ARRAY_SIZE(injection->settings); i++)
		if (injection->settings[i] &&
		    !strncmp(injection->settings[i], setting, strcspn(setting, "=") + 1))
			return true;
	return false;
}

static bool build_environment(struct injection *injection)
{
	bool built = true;

	injection->environment.count = 0;
	for (char **setting = environ; setting && *setting; setting++)
		if (!is_replaced(injection, *setting))
			built &= vec_append(&injection->environment, *setting);
	for (size_t i = 0; i < ARRAY_SIZE(injection->settings); i++)
		if (injection->settings[i])
			built &= vec_append(&injection->environment, injection->settings[i]);
	return built && vec_append(&injection->environment, NULL);
}

int injection_begin(struct injection *injection)
{
	uint8_t random[WIRE_KEY_BYTES / 2];
	struct sockaddr_un address;
	socklen_t length;

	disconnect_all(injection);
	reader_restart(&injection->reader, monotonic_ns());
	injection->turned_away = 0;
	injection->ended_ns = 0;
	if (getrandom(random, sizeof(random), 0) < 0)
		return -errno;
	for (size_t i = 0; i < sizeof(random); i++)
		sprintf(injection->key + 2 * i, "%02x", random[i]);
	if (!set(injection, KEY_SETTING, WIRE_KEY_VARIABLE, injection->key))
		return -ENOMEM;
	length = wire_address(&address, injection->key);
	injection->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (injection->listener < 0 ||
	    bind(injection->listener, (struct sockaddr *)&address, length) ||
	    listen(injection->listener, SOMAXCONN))
		return -errno;
	return build_environment(injection) ? 0 : -ENOMEM;
}

/* A file that could shrink, or is too short, would kill us with a SIGBUS. */
static struct wire_ring *map_ring(int memory)
{
	int seals = fcntl(memory, F_GET_SEALS);
	struct wire_ring *ring;
	struct stat status;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(memory, &status) ||
	    status.st_size != sizeof(*ring)) {
		errno = EPROTO;
		return NULL;
	}
	ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	return ring == MAP_FAILED ? NULL : ring;
}

static int add_process(struct injection *injection, struct connection *connection,
		       const struct wire_greeting *greeting, int memory)
{
	socklen_t size = sizeof(struct ucred);
	struct cuda_process process = { 0 };
	struct ucred peer;

	if (greeting->version != WIRE_VERSION)
		return -EPROTO;
	if (getsockopt(connection->socket, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return -errno;
	process.pid = peer.pid;
	process.uid = peer.uid;
	copy_text(process.name, sizeof(process.name), greeting->process_name);
	process.ring = map_ring(memory);
	if (!process.ring)
		return -errno;
	if (!vec_append(&injection->reader.processes, process)) {
		munmap(process.ring, sizeof(*process.ring));
		return -ENOMEM;
	}
	connection->process = injection->reader.processes.count;
	return 0;
}

/* Closes the connection unless its greeting is good, or has yet to come. */
static void receive_greeting(struct injection *injection, struct connection *connection)
{
	_Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof(int))]; /* one descriptor at most */
	struct wire_greeting greeting;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &greeting, sizeof(greeting) },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	ssize_t size = recvmsg(connection->socket, &message, MSG_CMSG_CLOEXEC);
	const struct cmsghdr *rights = size < 0 ? NULL : CMSG_FIRSTHDR(&message);
	int memory = -1, err = 0;

	if (size < 0 && errno == EAGAIN)
		return;
	if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == sizeof(control))
		memcpy(&memory, CMSG_DATA(rights), sizeof(memory));
	if (size == sizeof(greeting) && !memcmp(greeting.key, injection->key, WIRE_KEY_BYTES))
		err = add_process(injection, connection, &greeting, memory);
	if (err)
		injection->turned_away = -err;
	if (!connection->process)
		close_fd(&connection->socket);
	close_fd(&memory);
}

/* Reads what the process has sent. Returns 1 if the connection is of no more use. */
static int serve(struct injection *injection, struct connection *connection)
{
	struct cuda_process *process;
	char byte;
	int err;

	if (!connection->process)
		receive_greeting(injection, connection);
	if (!connection->process)
		return connection->socket < 0;
	process = &injection->reader.processes.items[connection->process - 1];
	if (connection->socket >= 0 &&
	    (recv(connection->socket, &byte, 1, 0) >= 0 || errno != EAGAIN))
		close_fd(&connection->socket);
	process->exited = connection->socket < 0;
	err = reader_read(&injection->reader, process, monotonic_ns());
	if (err || !process->exited)
		return err;
	/* A program that has closed all its descriptors still has its ring. */
	if (process->state != WIRE_FINISHED && process->pid &&
	    (!kill(process->pid, 0) || errno == EPERM))
		return 0;
	err = reader_finish(&injection->reader, process, monotonic_ns());
	if (err)
		return err;
	munmap(process->ring, sizeof(*process->ring));
	process->ring = NULL;
	return 1;
}

/* Serves the connections from @first on. */
static int serve_from(struct injection *injection, size_t first)
{
	for (size_t i = injection->connections.count; i-- > first;) {
		int result = serve(injection, &injection->connections.items[i]);

		if (result < 0)
			return result;
		if (result)
			vec_remove(&injection->connections, i);
	}
	return 0;
}

int injection_poll(struct injection *injection, drmscope_job_fn receive, void *context)
{
	int err;

	injection->reader.receive_job = receive;
	injection->reader.job_context = context;
	if (injection->listener < 0)
		return 0;
	err = serve_from(injection, 0);
	for (int i = 0; i < SOMAXCONN && !err; i++) {
		const struct connection connection = {
			.socket = accept4(injection->listener, NULL, NULL,
					  SOCK_CLOEXEC | SOCK_NONBLOCK),
		};

		if (connection.socket < 0) {
			if (errno != EAGAIN)
				injection->turned_away = errno;
			break;
		}
		if (injection->connections.count < MAX_CONNECTIONS &&
		    vec_append(&injection->connections, connection)) {
			err = serve_from(injection, injection->connections.count - 1);
		} else {
			injection->turned_away = EMFILE;
			close(connection.socket);
		}
	}
	return err;
}

void injection_end(struct injection *injection)
{
	injection->ended_ns = monotonic_ns();
}

uint64_t injection_pending(const struct injection *injection)
{
	uint64_t pending = 0;

	if (injection->ended_ns && monotonic_ns() - injection->ended_ns > LAST_RECORDS_NS)
		return 0;
	vec_for_each(process, &injection->reader.processes)
		pending += !process->exited && process->state == WIRE_TRACING;
	return pending;
}
