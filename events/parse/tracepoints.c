#include "events/parse/tracepoints.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <mntent.h>
#include <strings.h>
#include <sys/syscall.h>

#include "src/base/file.h"
#include "src/base/text.h"
#include "src/base/typo.h"

#define FIELD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Returns the events directory of the first mounted tracefs, or NULL. The caller frees it. */
static char *find_mounted(void)
{
	AUTO_FCLOSE FILE *mounts = file_open("/proc/self/mounts");
	char line[8 * KIB];

	for (struct mntent mount; mounts && getmntent_r(mounts, &mount, line, sizeof(line));)
		if (strcmp(mount.mnt_type, "tracefs") == 0)
			return easprintf("%s/events", mount.mnt_dir);
	return NULL;
}

/* Creates a detached tracefs mount, which leaves the system's mounts unchanged. Returns its descriptor, or -1. */
static int mount_privately(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

bool tracefs_open(struct tracefs *tracefs, struct error *error)
{
	*tracefs = (struct tracefs){ .events = find_mounted(), .mount_fd = -1 };
	if (!tracefs->events && (tracefs->mount_fd = mount_privately()) >= 0)
		tracefs->events = easprintf("/proc/self/fd/%d/events", tracefs->mount_fd);
	if (!tracefs->events && errno == ENODEV)
		return FAIL(error, ERROR_SYSTEM,
		            "this kernel has no tracepoints. Boot one built with CONFIG_EVENT_TRACING=y");
	if (!tracefs->events)
		return FAIL(error, ERROR_SYSTEM, "tracepoints need tracefs, which is not mounted. %s",
		            geteuid() ? "Run ptop with sudo"
		                      : "Mount it: mount -t tracefs tracefs /sys/kernel/tracing");

	AUTO_CLOSE int folder = open(tracefs->events, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return folder >= 0 || FAIL(error, ERROR_SYSTEM, "cannot read the tracepoints in %s: %m%s", tracefs->events,
	                           errno == EACCES ? ". Run ptop with sudo" : "");
}

void tracefs_close(struct tracefs *tracefs)
{
	free(tracefs->events);
	close_fd(&tracefs->mount_fd);
}

static void match_in_system(const struct tracefs *tracefs, const char *system, const char *pattern,
                            string_vector *tracepoints)
{
	string_vector names = { 0 };

	file_list_names(&names, "%s/%s", tracefs->events, system);
	vector_for_each(name, &names)
		if (strcmp(*name, "enable") != 0 && strcmp(*name, "filter") != 0 &&
		    fnmatch(pattern, *name, FNM_CASEFOLD) == 0)
			vector_push(tracepoints, easprintf("%s/%s", system, *name));
	string_vector_deinit(&names);
}

void tracefs_match(const struct tracefs *tracefs, const char *system, const char *name, string_vector *tracepoints)
{
	string_vector systems = { 0 };

	file_list_names(&systems, "%s", tracefs->events);
	vector_for_each(each, &systems)
		if (fnmatch(system, *each, FNM_CASEFOLD) == 0)
			match_in_system(tracefs, *each, name, tracepoints);
	string_vector_deinit(&systems);
}

int64_t tracefs_id(const struct tracefs *tracefs, const char *tracepoint)
{
	return file_read_number(-1, "%s/%s/id", tracefs->events, tracepoint);
}

/* A field is declared as in "field:char prev_comm[16];". */
void tracefs_fields(const struct tracefs *tracefs, const char *tracepoint, string_vector *fields)
{
	AUTO_FREE char *format = file_read("%s/%s/format", tracefs->events, tracepoint);
	size_t own = fields->count;

	for (char *rest = format; rest && (rest = strstr(rest, "\tfield:"));) {
		const char *const declaration = strsep(&rest, ";");
		const char *end = strchr(declaration, '\0');

		if (end[-1] == ']' && strrchr(declaration, '['))
			end = strrchr(declaration, '[');

		const char *start = end;
		while (strchr(FIELD_LETTERS, start[-1]))
			start--;

		char *const name = estrndup(start, (size_t)(end - start));
		const size_t index = text_starts_with(name, "common_") ? fields->count : own++;
		vector_splice(fields, index, 0, &name, 1);
	}
}

/* Checks that the filter has a known field at `at`, and corrects its letter case in place. */
static bool check_field(const struct event *event, char *at, const string_vector *fields, struct error *error)
{
	static const char *const generic_fields[] = { "cpu", "comm", "common_cpu" };
	const size_t length = strspn(at, FIELD_LETTERS);
	AUTO_FREE char *typed = estrndup(at, length);
	const char *known = text_find(fields, typed);

	for (size_t i = 0; !known && i < ARRAY_SIZE(generic_fields); i++)
		if (strcasecmp(typed, generic_fields[i]) == 0)
			known = generic_fields[i];
	if (known) {
		memcpy(at, known, length);
		return true;
	}
	if (!length)
		return FAIL(error, ERROR_USAGE, "a field of %s must come here in the filter, as in 'common_pid != 1'",
		            event->name);
	error_set(error, ERROR_USAGE, "%s has no field '%s'", event->name, typed);
	typo_suggest(error, typed, fields, "Its fields are");
	return false;
}

/* Returns the start of the next condition, or NULL. The kernel checks the operators and values in between. */
static char *next_condition(char *at)
{
	for (char quote = '\0'; *at; at++) {
		if (quote ? *at == quote : *at == '"' || *at == '\'')
			quote = (char)(quote ? '\0' : *at);
		else if (!quote && (*at == '&' || *at == '|') && at[1] == *at)
			return at + 2;
	}
	return NULL;
}

bool tracepoint_add_filter(struct event *event, const char *filter, const string_vector *fields, struct error *error)
{
	AUTO_FREE char *checked = estrdup(filter);

	for (char *at = checked; at; at = next_condition(at)) {
		at += strspn(at, " \t\r\n(!");
		if (!check_field(event, at, fields, error)) {
			typo_point_at(error, filter, (size_t)(at - checked));
			return false;
		}
	}

	AUTO_FREE char *all = *event->filter ? easprintf("(%s) && (%s)", event->filter, checked) : estrdup(checked);
	if (strlen(all) >= sizeof(event->filter))
		return FAIL(error, ERROR_USAGE, "the filter of %s is longer than the limit of %d bytes", event->name,
		            EVENT_FILTER_SIZE - 1);
	text_copy(event->filter, sizeof(event->filter), all);
	return true;
}

bool tracepoints_filter_last(event_vector *events, const char *filter, struct error *error)
{
	size_t index = events->count;
	struct tracefs tracefs;

	if (!index || !*events->items[index - 1].tracepoint)
		return FAIL(
			error, ERROR_USAGE,
			"--event-filter must follow a tracepoint%s%s, as in -e SYSTEM:NAME --event-filter 'FIELD != 0'",
			index ? ", not " : "", index ? events->items[index - 1].name : "");

	bool ok = tracefs_open(&tracefs, error);
	do {
		struct event *const event = &events->items[--index];
		string_vector fields = { 0 };

		if (ok)
			tracefs_fields(&tracefs, event->tracepoint, &fields);
		ok = ok && tracepoint_add_filter(event, filter, &fields, error);
		string_vector_deinit(&fields);
	} while (events->items[index].continues_pattern);
	tracefs_close(&tracefs);
	return ok;
}
