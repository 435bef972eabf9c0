/* The library is loaded only when it is needed, as it brings curl and 7 MB with it. */
#include "symbols/find/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool debuginfod_is_configured(void)
{
	const char *const urls = secure_getenv("DEBUGINFOD_URLS");

	return urls && urls[strspn(urls, " \t\r\n")];
}

struct request {
	struct build_id id;
	enum fetched_part part;
};

/* It runs in the opener. */
static int fetch(const void *argument)
{
	const struct request *const request = argument;
	void *const library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
	void *(*const begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
	int (*const find)(void *, const unsigned char *, int, char **) =
		library ? dlsym(library, request->part == FETCH_PROGRAM ? "debuginfod_find_executable"
	                                                                : "debuginfod_find_debuginfo")
			: NULL;
	void (*const end)(void *) = library ? dlsym(library, "debuginfod_end") : NULL;
	void *const client = begin && find && end ? begin() : NULL;

	if (!client)
		return -ELIBACC;

	const int fd = find(client, request->id.bytes, (int)request->id.size, NULL);
	end(client);
	return fd;
}

struct held_file *debuginfod_fetch(const struct build_id *id, enum fetched_part part)
{
	return held_file_open_with(fetch, &(struct request){ *id, part }, sizeof(struct request));
}
