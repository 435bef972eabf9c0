/* Identifies a CPU's vendor. The kernel's generic events mean different things on each vendor's CPUs. */
#pragma once

enum cpu_vendor {
	VENDOR_UNKNOWN,
	VENDOR_INTEL,
	VENDOR_AMD,
	VENDOR_ARM, /* any CPU of the Arm architecture */
	VENDOR_COUNT
};

enum cpu_vendor cpu_vendor_of_host(void);

/* Returns the vendor for text that starts with an x86 vendor id, such as "GenuineIntel". */
enum cpu_vendor cpu_vendor_of_id(const char *id);
