/* The files of a fake sysfs, below bus/event_source/devices. */
#pragma once

/* The PMUs of an Intel hybrid CPU, but with an event field that is split as on AMD. */
static const char *const hybrid_files[][2] = {
	{ "cpu_core/type", "4" },
	{ "cpu_core/cpus", "0-3" },
	{ "cpu_core/format/event", "config:0-7,32-35" },
	{ "cpu_core/format/umask", "config:8-15" },
	{ "cpu_core/format/inv", "config:23" },
	{ "cpu_core/format/ldlat", "config1:0-15" },
	{ "cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ "cpu_core/events/slots", "event=0x00,umask=0x4" },
	{ "cpu_core/events/open", "event=0x01,umask=?" },
	{ "cpu_atom/type", "10" },
	{ "cpu_atom/cpus", "4-7" },
	{ "cpu_atom/format/event", "config:0-7" },
	{ "cpu_atom/format/umask", "config:8-15" },
	{ "cpu_atom/events/mem-loads", "event=0xd0,umask=0x5" },
	{ "uncore_imc_0/type", "20" },
	{ "uncore_imc_0/cpumask", "0" },
	{ "uncore_imc_0/format/event", "config:0-7" },
	{ "uncore_imc_0/events/cas_count_read", "event=0x04" },
	{ "uncore_imc_0/events/cas_count_read.scale", "6.103515625e-5" },
	{ "uncore_imc_0/events/cas_count_read.unit", "MiB" },
	{ "uncore_imc_0/events/clockticks", "event=0" },
	{ "uncore_imc_1/type", "21" },
	{ "uncore_imc_1/cpumask", "0" },
	{ "uncore_ubox/type", "22" },
	{ "uncore_ubox/cpumask", "0" },
	{ "uncore_ubox/events/clockticks", "config=0xff" },
};
