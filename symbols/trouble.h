/* Why some or all of an image's code has no name. */
#pragma once

enum trouble {
	TROUBLE_NONE,
	TROUBLE_STRIPPED, /* only exported functions have names */
	TROUBLE_GONE,     /* deleted or replaced, and no process that maps it is left */
	TROUBLE_DENIED,
	TROUBLE_CHANGED, /* written to since it was mapped */
	TROUBLE_NOT_ELF,
	TROUBLE_DAMAGED,
	TROUBLE_TOO_BIG,
	TROUBLE_HIDDEN, /* the kernel does not give its addresses */
	TROUBLE_GENERATED,
	TROUBLE_FOREIGN,   /* the map of generated code is another process's */
	TROUBLE_UNMAPPED,  /* ptop does not know what was mapped there */
	TROUBLE_ELSEWHERE, /* a recording's file or kernel is not here, or is another build */
	TROUBLE_UNPROVEN,  /* the recording has nothing to tell its file by */
	TROUBLE_COUNT
};
