#include "src/profile/keys/cgroup_names.h"

#include <ctype.h>

#include "src/base/text.h"

#define HEX_DIGITS "0123456789abcdef"

enum {
	ID_DIGITS = 64,
	SHORT_ID_DIGITS = 12,
	POD_UID_LENGTH = 32, /* at least: a static pod's has no dashes */
	SHORT_POD_DIGITS = 8
};

static bool ends_with(const char *text, const char *suffix)
{
	return strlen(text) > strlen(suffix) && strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

static void unescape(const char *from, char *to, size_t size)
{
	size_t length = 0;

	for (; *from && length + 1 < size; from++) {
		const bool is_escape = from[0] == '\\' && from[1] == 'x' && isxdigit((unsigned char)from[2]) &&
		                       isxdigit((unsigned char)from[3]) && (from[2] != '0' || from[3] != '0');

		to[length++] = (char)(is_escape ? strtol((char[]){ from[2], from[3], '\0' }, NULL, 16) : *from);
		from += is_escape ? 3 : 0;
	}
	to[length] = '\0';
}

void cgroup_unit(const char *path, char *name, size_t size)
{
	static const char *const suffixes[] = { ".service", ".scope", ".socket", ".mount", ".swap" };
	AUTO_FREE char *copy = estrdup(path);
	const char *unit = NULL, *slice = "";

	for (char *rest = copy; rest;) {
		const char *part = strsep(&rest, "/");

		part += *part == '_'; /* systemd puts this before a name that could clash with the kernel's files */
		slice = ends_with(part, ".slice") ? part : slice;
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
			unit = ends_with(part, suffixes[i]) ? part : unit;
	}
	unescape(unit ? unit : slice, name, size);
}

static bool is_id(const char *text)
{
	return strspn(text, HEX_DIGITS) == ID_DIGITS && (!text[ID_DIGITS] || strcmp(text + ID_DIGITS, ".scope") == 0);
}

/* Returns the pod's uid within "pod<uid>" or "kubepods-burstable-pod<uid>.slice", or NULL. */
static const char *pod_of(const char *part)
{
	for (const char *at = part; (at = strstr(at, "pod")); at++)
		if ((at == part || at[-1] == '-') && strspn(at + 3, HEX_DIGITS "-_") >= POD_UID_LENGTH)
			return at + 3;
	return NULL;
}

/* Returns the engine whose container this part of a path is, and sets its id. Returns NULL if it is none. */
static const char *engine_of(const char *parent, const char *part, const char **id)
{
	static const struct {
		const char *prefix, *engine;
	} engines[] = { { "docker-", "docker" },
		        { "libpod-", "podman" },
		        { "crio-", "cri-o" },
		        { "nerdctl-", "containerd" },
		        { "cri-containerd-", "containerd" },
		        { "cri-containerd:", "containerd" } };
	const char *const colon = strchr(part, ':'), *const own = colon ? colon + 1 : part;

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		if (text_starts_with(own, engines[i].prefix) && is_id(*id = own + strlen(engines[i].prefix)))
			return engines[i].engine;
	if (!is_id(*id = part))
		return NULL;
	return strcmp(parent, "docker") == 0 ? "docker" : pod_of(parent) ? "kubernetes" : NULL;
}

void cgroup_container(const char *path, char *name, size_t size)
{
	AUTO_FREE char *copy = estrdup(path);
	const char *parent = "";

	*name = '\0';
	for (char *rest = copy; rest;) {
		const char *id;
		const char *const part = strsep(&rest, "/"), *const engine = engine_of(parent, part, &id);

		if (engine)
			snprintf(name, size, "%s:%.*s", engine, SHORT_ID_DIGITS, id);
		else if (pod_of(part) && strstr(path, "kubepods"))
			snprintf(name, size, "pod:%.*s", SHORT_POD_DIGITS, pod_of(part));
		else if (text_starts_with(part, "lxc.payload."))
			snprintf(name, size, "lxc:%s", part + strlen("lxc.payload."));
		else if (*part && (strcmp(parent, "lxc") == 0 || strcmp(parent, "lxc.payload") == 0))
			snprintf(name, size, "lxc:%s", part);
		parent = part;
	}
}
