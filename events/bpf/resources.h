/*
 * What resources.bpf.h and resource_names.c exchange. Both compilers read this header, so it uses only fixed-width
 * integers.
 */
#pragma once

#include <stdint.h>

enum {
	SYSCALL_NUMBERS = 1024, /* calls with higher numbers have no resource */
	RESOURCE_TEXT_SIZE = 512,
	INET_ADDRESS_SIZE = 8,  /* of a struct sockaddr_in without its padding */
	INET6_ADDRESS_SIZE = 24 /* of a struct sockaddr_in6 without its scope */
};

/* Which arguments of a system call say what it works on. */
enum resource_source {
	SOURCE_NONE,
	SOURCE_DESCRIPTOR,
	SOURCE_CLOSED_DESCRIPTOR, /* the number may stand for another file as soon as the call has begun */
	SOURCE_MAPPED_DESCRIPTOR,
	SOURCE_POLLED_DESCRIPTOR, /* if there is exactly one */
	SOURCE_FUTEX,             /* with the operation in the second argument */
	SOURCE_FUTEX2,            /* the newer calls, of which each has one operation */
	SOURCE_SOCKET_ADDRESS,
	SOURCE_PATH,
	SOURCE_PATH_AT,
	/* These calls replace the memory that holds the path, or the directory that it is relative to. */
	SOURCE_EARLY_PATH,
	SOURCE_EARLY_PATH_AT
};

struct resource_sources {
	uint8_t of_call[2 * SYSCALL_NUMBERS]; /* enum resource_source, for the native calls and then the 32-bit ones */
};

enum name_form {
	NAME_PATH,      /* the text has the path's parts from the last to the first, each with a NUL after it */
	NAME_ANONYMOUS, /* the text is the name, with a NUL after it */
	NAME_PIPE,
	NAME_PIDFD,
	NAME_SOCKET, /* the text of a Unix socket is the sun_path of its address, or else of its peer's */
	NAME_ADDRESS /* the text is a struct sockaddr */
};

/* An IPv4 address takes the first four bytes. */
struct socket_ends {
	uint64_t local[2], remote[2];
	uint16_t remote_port; /* in network byte order */
	uint16_t local_port;  /* in the machine's */
	uint16_t family, protocol;
};

struct resource_name {
	uint64_t inode;
	struct socket_ends ends;
	uint32_t length;   /* of the text */
	uint8_t form;      /* enum name_form */
	uint8_t file_type; /* enum open_file_type */
	uint8_t is_cut;    /* the path's beginning is missing */
	uint8_t unused;
	char text[RESOURCE_TEXT_SIZE];
};
