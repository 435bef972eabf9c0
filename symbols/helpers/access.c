#include "symbols/helpers/access.h"

#include <ctype.h>

#include "src/base/file.h"

/* No account has this id. */
#define NOBODY ((uid_t)-2)

/* Returns the file system uid or gid, which is the fourth id in its line of /proc/PID/status. */
static uint32_t file_id(const char *status, const char *field)
{
	const char *ids = status_field(status, field);
	char *rest;
	uint32_t id = NOBODY;

	for (size_t i = 0; i < 4 && isdigit((unsigned char)*ids); i++, ids = rest + (*rest == '\t'))
		id = (uint32_t)strtoul(ids, &rest, 10);
	return id;
}

bool access_of_task(int32_t task, bool is_confined, struct access *access)
{
	AUTO_FREE char *status = file_read("/proc/%d/status", task);
	char *rest;

	if (!status)
		return false;
	*access = (struct access){ .is_confined = is_confined,
		                   .user = file_id(status, "Uid"),
		                   .group = file_id(status, "Gid") };
	access->is_limited = access->user != 0;
	for (const char *at = status_field(status, "Groups");
	     isdigit((unsigned char)*at) && access->group_count < MAX_GROUPS; at = rest + (*rest == ' '))
		access->groups[access->group_count++] = (gid_t)strtoul(at, &rest, 10);
	return true;
}

struct access access_of_owner(const struct stat *status)
{
	return (struct access){ .is_limited = status->st_uid != 0, .user = status->st_uid, .group = NOBODY };
}

struct access access_of_nobody(void)
{
	return (struct access){ .is_limited = true, .user = NOBODY, .group = NOBODY };
}
