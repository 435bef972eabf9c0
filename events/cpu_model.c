#include "events/cpu_model.h"

#include <strings.h>

#include "src/base/file.h"
#include "src/base/text.h"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

#define FIRST_BRAND_LEAF UINT32_C(0x80000002)
#define HOST_VENDOR VENDOR_UNKNOWN

static struct cpu_model ask_cpu(void)
{
	uint32_t vendor[4] = { 0 }, brand[13] = { 0 }, version = 0, unused;
	struct cpu_model model = { 0 };

	__get_cpuid(0, &unused, &vendor[0], &vendor[2], &vendor[1]);
	__get_cpuid(1, &version, &unused, &unused, &unused);
	for (uint32_t i = 0, *words = brand; i < 3; i++, words += 4)
		__get_cpuid(FIRST_BRAND_LEAF + i, &words[0], &words[1], &words[2], &words[3]);

	const uint32_t family = version >> 8 & 0xf;
	snprintf(model.id, sizeof(model.id), "%s-%u-%X-%X", (const char *)vendor,
	         family + (family == 0xf ? version >> 20 & 0xff : 0), (version >> 12 & 0xf0) | (version >> 4 & 0xf),
	         version & 0xf);
	text_copy(model.name, sizeof(model.name), text_trim((char *)brand));
	return model;
}
#else
#if defined(__aarch64__) || defined(__arm__)
#define HOST_VENDOR VENDOR_ARM
#else
#define HOST_VENDOR VENDOR_UNKNOWN
#endif

static struct cpu_model ask_cpu(void)
{
	return (struct cpu_model){ 0 };
}
#endif

/* `text` may be NULL. Returns false if it is that or blank. */
static bool take_id(const char *text, struct cpu_model *model)
{
	*model = (struct cpu_model){ 0 };
	return text && sscanf(text, "%63s", model->id) == 1;
}

struct cpu_model cpu_model_of(const char *sysfs, int32_t cpu)
{
	AUTO_FREE char *midr = file_read("%s/devices/system/cpu/cpu%d/regs/identification/midr_el1", sysfs, cpu);
	struct cpu_model model;

	return take_id(secure_getenv("PERF_CPUID"), &model) || take_id(midr, &model) ? model : ask_cpu();
}

enum cpu_vendor cpu_vendor_of_host(void)
{
	struct cpu_model model;

	if (!take_id(secure_getenv("PERF_CPUID"), &model))
		model = ask_cpu();
	return *model.id ? cpu_vendor_of_id(model.id) : HOST_VENDOR;
}

enum cpu_vendor cpu_vendor_of_id(const char *id)
{
	static const char *const prefixes[] = { "GenuineIntel", "AuthenticAMD", "HygonGenuine", "0x" };
	static const enum cpu_vendor vendors[] = { VENDOR_INTEL, VENDOR_AMD, VENDOR_AMD, VENDOR_ARM };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncasecmp(id, prefixes[i], strlen(prefixes[i])) == 0)
			return vendors[i];
	return VENDOR_UNKNOWN;
}
