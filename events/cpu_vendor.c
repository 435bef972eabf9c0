#include "events/cpu_vendor.h"

#include "src/base/text.h"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

enum cpu_vendor cpu_vendor_of_host(void)
{
	uint32_t highest, id[4] = { 0 };

	__get_cpuid(0, &highest, &id[0], &id[2], &id[1]);
	return cpu_vendor_of_id((const char *)id);
}
#elif defined(__aarch64__) || defined(__arm__)
enum cpu_vendor cpu_vendor_of_host(void)
{
	return VENDOR_ARM;
}
#else
enum cpu_vendor cpu_vendor_of_host(void)
{
	return VENDOR_UNKNOWN;
}
#endif

enum cpu_vendor cpu_vendor_of_id(const char *id)
{
	if (text_starts_with(id, "GenuineIntel"))
		return VENDOR_INTEL;
	return text_starts_with(id, "AuthenticAMD") || text_starts_with(id, "HygonGenuine") ? VENDOR_AMD
	                                                                                    : VENDOR_UNKNOWN;
}
