#include "events/maker.h"

#include "src/base/text.h"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

enum maker maker_of_host(void)
{
	uint32_t highest, id[4] = { 0 };

	__get_cpuid(0, &highest, &id[0], &id[2], &id[1]);
	return maker_of_id((const char *)id);
}
#elif defined(__aarch64__) || defined(__arm__)
enum maker maker_of_host(void)
{
	return MAKER_ARM;
}
#else
enum maker maker_of_host(void)
{
	return MAKER_UNKNOWN;
}
#endif

enum maker maker_of_id(const char *id)
{
	if (text_starts_with(id, "GenuineIntel"))
		return MAKER_INTEL;
	return text_starts_with(id, "AuthenticAMD") || text_starts_with(id, "HygonGenuine") ? MAKER_AMD : MAKER_UNKNOWN;
}
