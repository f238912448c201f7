// SPDX-License-Identifier: MIT
/* The connection to drmscope, and the writer's side of the ring. */
#include "inject/inject.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static struct channel {
	pthread_mutex_t lock; /* never held while CUPTI is called */
	bool tried;
	int socket;
	ino_t socket_inode;
	struct wire_ring *ring;
	char **names; /* the text that drmscope has for each number */
} channel = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* A child of fork() makes its own connection if it needs one. */
static void forget_parent(void)
{
	struct stat status;

	/* The program may have closed the socket, and used its number again. */
	if (channel.ring && !fstat(channel.socket, &status) && S_ISSOCK(status.st_mode) &&
	    status.st_ino == channel.socket_inode)
		close(channel.socket);
	if (channel.ring)
		munmap(channel.ring, sizeof(*channel.ring));
	channel = (struct channel){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_parent);
}

static bool greet(const char *key, int memory)
{
	struct wire_greeting greeting = { .version = WIRE_VERSION };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(memory))] = { 0 };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &greeting, sizeof(greeting) },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
	struct sockaddr_un address;
	socklen_t length = wire_address(&address, key);

	memcpy(greeting.key, key, WIRE_KEY_BYTES);
	strncpy(greeting.process_name, program_invocation_short_name,
		sizeof(greeting.process_name) - 1);
	rights->cmsg_len = CMSG_LEN(sizeof(memory));
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &memory, sizeof(memory));
	return !connect(channel.socket, (struct sockaddr *)&address, length) &&
	       sendmsg(channel.socket, &message, MSG_NOSIGNAL) == sizeof(greeting);
}

/* The seal lets drmscope map the ring without the risk of a SIGBUS. */
static struct wire_ring *map_ring(int memory)
{
	struct wire_ring *ring;
	struct rlimit limit;

	/* Going past `ulimit -f` would kill the program. */
	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < sizeof(*ring) ||
	    ftruncate(memory, sizeof(*ring)) || fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK))
		return NULL;
	ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	return ring == MAP_FAILED ? NULL : ring;
}

static void open_channel(const char *key)
{
	int memory = memfd_create("drmscope", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct wire_ring *ring;
	struct stat status;

	if (memory < 0)
		return;
	ring = map_ring(memory);
	if (!ring)
		goto out_close_memory;
	channel.socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (channel.socket < 0)
		goto err_unmap;
	channel.names = calloc(WIRE_NAMES, sizeof(*channel.names));
	if (!channel.names || fstat(channel.socket, &status) || !greet(key, memory))
		goto err_close_socket;
	channel.socket_inode = status.st_ino;
	channel.ring = ring;
	goto out_close_memory;

err_close_socket:
	free(channel.names);
	close(channel.socket);
err_unmap:
	munmap(ring, sizeof(*ring));
out_close_memory:
	close(memory);
}

/* With the lock held. */
static struct wire_ring *get_ring(void)
{
	if (!channel.tried) {
		const char *key = secure_getenv(WIRE_KEY_VARIABLE);
		int saved_errno = errno;

		channel.tried = true;
		if (key && strlen(key) == WIRE_KEY_BYTES)
			open_channel(key);
		errno = saved_errno;
	}
	return channel.ring;
}

struct wire_ring *channel_ring(void)
{
	struct wire_ring *ring;

	pthread_mutex_lock(&channel.lock);
	ring = get_ring();
	pthread_mutex_unlock(&channel.lock);
	return ring;
}

struct wire_ring *drmscope_inject_ring(uint32_t version)
{
	return version == WIRE_VERSION ? channel_ring() : NULL;
}

/* Appends @record and the @bytes of @text that follow it, or nothing. */
static bool put(struct wire_ring *ring, const struct wire_record *record, const char *text,
		size_t bytes)
{
	uint64_t at = ring->written, read = __atomic_load_n(&ring->read, __ATOMIC_ACQUIRE);

	if (at - read + 1 + wire_text_records(bytes) > WIRE_RECORDS)
		return false;
	ring->records[at++ % WIRE_RECORDS] = *record;
	for (size_t done = 0; done < bytes; done += sizeof(*record))
		memcpy(&ring->records[at++ % WIRE_RECORDS], text + done,
		       bytes - done < sizeof(*record) ? bytes - done : sizeof(*record));
	__atomic_store_n(&ring->written, at, __ATOMIC_RELEASE);
	return true;
}

/*
 * Gives @name a number, and sends its text unless drmscope has it. CUPTI keeps one copy of each
 * name, so its address picks the number. The text is compared too, since an address can be reused.
 */
static bool put_name(struct wire_ring *ring, const char *name, uint16_t *number)
{
	struct wire_record record = {
		.kind = WIRE_NAME,
		.name = ((uintptr_t)name * UINT64_C(0x9e3779b97f4a7c15) >> 40) % WIRE_NAMES,
	};
	char **known = &channel.names[record.name];

	*number = record.name;
	if (*known && !strncmp(*known, name, WIRE_NAME_BYTES))
		return true;
	record.bytes = strnlen(name, WIRE_NAME_BYTES);
	if (!put(ring, &record, name, record.bytes))
		return false;
	free(*known);
	*known = strndup(name, record.bytes);
	return true;
}

void channel_send(struct wire_record record, const char *name)
{
	struct wire_ring *ring;

	pthread_mutex_lock(&channel.lock);
	ring = get_ring();
	if (ring && ((name && !put_name(ring, name, &record.name)) || !put(ring, &record, NULL, 0)))
		__atomic_fetch_add(&ring->lost, 1, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&channel.lock);
}
