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

int debuginfod_fetch(const struct build_id *id, enum fetched_part part)
{
	void *const library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
	void *(*const begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
	int (*const find)(void *, const unsigned char *, int, char **) =
		library ? dlsym(library,
	                        part == FETCH_PROGRAM ? "debuginfod_find_executable" : "debuginfod_find_debuginfo")
			: NULL;
	void (*const end)(void *) = library ? dlsym(library, "debuginfod_end") : NULL;
	void *const client = begin && find && end ? begin() : NULL;

	if (!client)
		return -ELIBACC;

	const int fd = find(client, id->bytes, (int)id->size, NULL);
	end(client);
	return fd;
}
