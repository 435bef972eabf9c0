/* Who made a CPU. The kernel's generic events mean different things on each maker's. */
#pragma once

enum maker {
	MAKER_UNKNOWN,
	MAKER_INTEL,
	MAKER_AMD,
	MAKER_ARM, /* any that has its architecture */
	MAKER_COUNT
};

enum maker maker_of_host(void);

/* From text that starts with an x86 CPU's vendor id, such as "GenuineIntel". */
enum maker maker_of_id(const char *id);
