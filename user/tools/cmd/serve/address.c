// SPDX-License-Identifier: MIT
#include "cmd/serve/http.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>

#include "base/number.h"

static bool has_ipv6(void)
{
	int fd = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);

	return fd >= 0 && !close(fd);
}

bool address_parse(const char *text, union address *address)
{
	const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : "";
	char host[ADDRESS_TEXT_BYTES];
	uint64_t port;

	if (!colon || colon - text >= (int)sizeof(host) || scan_u64(&digits, 10, &port) ||
	    *digits || port > UINT16_MAX)
		return false;
	copy_text(host, colon - text + 1, text);
	if (!*host || streq(host, "[::]"))
		snprintf(host, sizeof(host), "%s", has_ipv6() ? "[::]" : "0.0.0.0");
	if (*host == '[' && has_suffix(host, "]")) {
		host[strlen(host) - 1] = '\0';
		address->v6 =
			(struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
		return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
	}
	address->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
	return inet_pton(AF_INET, streq(host, "localhost") ? "127.0.0.1" : host,
			 &address->v4.sin_addr) == 1;
}

const char *address_format(const union address *address, char text[ADDRESS_TEXT_BYTES])
{
	char host[INET6_ADDRSTRLEN];

	getnameinfo(&address->any, sizeof(*address), host, sizeof(host), NULL, 0, NI_NUMERICHOST);
	snprintf(text, ADDRESS_TEXT_BYTES, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host,
		 ntohs(address->v4.sin_port));
	return text;
}
