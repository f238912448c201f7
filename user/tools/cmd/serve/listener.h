/* SPDX-License-Identifier: MIT */
#ifndef CMD_SERVE_LISTENER_H
#define CMD_SERVE_LISTENER_H

#include <netinet/in.h>
#include <stdbool.h>

#define ADDRESS_TEXT_BYTES 64

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* "127.0.0.1:9867", "[::1]:9867", "localhost:9867", or ":9867" for every address. */
bool address_parse(const char *text, union address *address);
const char *address_format(const union address *address, char text[ADDRESS_TEXT_BYTES]);

/* Returns the socket or -errno. A port of 0 in @address becomes the one that the kernel chose. */
int listener_open(union address *address);

#endif
