/* Who made a CPU. The kernel's generic events mean different things on each vendor's. */
#pragma once

enum cpu_vendor {
	VENDOR_UNKNOWN,
	VENDOR_INTEL,
	VENDOR_AMD,
	VENDOR_ARM, /* any that has its architecture */
	VENDOR_COUNT
};

enum cpu_vendor cpu_vendor_of_host(void);

/* From text that starts with an x86 CPU's vendor id, such as "GenuineIntel". */
enum cpu_vendor cpu_vendor_of_id(const char *id);
