// SPDX-License-Identifier: MIT
#include "cmd/serve/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>

#include "base/number.h"
#include "base/util.h"

bool address_parse(const char *text, union address *address)
{
	const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : "";
	char host[ADDRESS_TEXT_BYTES];
	uint64_t port;

	if (!colon || colon - text >= (int)sizeof(host) || scan_u64(&digits, 10, &port) ||
	    *digits || port > UINT16_MAX)
		return false;
	copy_text(host, colon - text + 1, text);
	memset(address, 0, sizeof(*address));
	if (!*host || (*host == '[' && has_suffix(host, "]"))) {
		address->v6.sin6_family = AF_INET6;
		address->v6.sin6_port = htons(port);
		if (!*host)
			return true;
		host[strlen(host) - 1] = '\0';
		return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
	}
	address->v4.sin_family = AF_INET;
	address->v4.sin_port = htons(port);
	return inet_pton(AF_INET, streq(host, "localhost") ? "127.0.0.1" : host,
			 &address->v4.sin_addr) == 1;
}

const char *address_format(const union address *address, char text[ADDRESS_TEXT_BYTES])
{
	char host[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET6)
		snprintf(text, ADDRESS_TEXT_BYTES, "[%s]:%u",
			 inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host)),
			 ntohs(address->v6.sin6_port));
	else
		snprintf(text, ADDRESS_TEXT_BYTES, "%s:%u",
			 inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host)),
			 ntohs(address->v4.sin_port));
	return text;
}

int listener_open(union address *address)
{
	const int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, on = 1, off = 0;
	int fd = socket(address->any.sa_family, type, 0), err;
	socklen_t size = sizeof(*address);

	/* Every address of a kernel without IPv6 is every address of IPv4. */
	if (fd < 0 && errno == EAFNOSUPPORT && IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr)) {
		address->v4 = (struct sockaddr_in){ .sin_family = AF_INET,
						    .sin_port = address->v6.sin6_port };
		fd = socket(AF_INET, type, 0);
	}
	if (fd < 0)
		return -errno;
	if (address->any.sa_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
	/* A restart must not wait for the old connections to time out. */
	if (!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) &&
	    !bind(fd, &address->any, size) && !listen(fd, SOMAXCONN) &&
	    !getsockname(fd, &address->any, &size))
		return fd;
	err = -errno;
	close(fd);
	return err;
}
