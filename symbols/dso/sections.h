/*
 * Loads the parts of a DSO's file that are read only when a sample needs them: the call frame information and the code
 * for unwinding, and the variables for data addresses. Collector only.
 */
#pragma once

#include "symbols/code/code_reader.h"
#include "symbols/dso/dso_file.h"
#include "symbols/dso/loader.h"
#include "symbols/dwarf/cfi.h"
#include "symbols/symtab.h"

enum section {
	SECTION_CFI,
	SECTION_VARIABLES,
	SECTION_CODE /* one page of the code */
};

enum section_state {
	SECTION_UNREAD,
	SECTION_LOADING,
	SECTION_LOADED /* also if it could not be read */
};

struct code_page {
	uint64_t offset;
	uint8_t *bytes; /* followed by CODE_WINDOW bytes of the next page; NULL if they cannot be read */
	enum section_state state;
};

/* A zeroed struct has read nothing. */
struct sections {
	enum section_state states[SECTION_CODE];
	struct cfi *cfi; /* NULL until it is loaded, and if the file cannot be read */
	struct symtab variables;
	VECTOR(struct code_page) pages;
};

/*
 * Frees what has been read. Sections that were loaded are not read again. No job may be running for the DSO, unless the
 * workers have been destroyed.
 */
void sections_drop(struct sections *sections);

/* Whether the page with this offset has been read, or is being read. */
bool sections_have_page(const struct sections *sections, uint64_t offset);

/* Has a worker read the section. `offset` is for SECTION_CODE alone. Takes over the file. */
void sections_load(struct sections *sections, enum section which, uint64_t offset, struct dso_job base,
                   struct dso_file *file);

/* Copies CODE_WINDOW bytes from this offset, if their page has been read. */
enum code_read sections_read_code(const struct sections *sections, uint64_t offset, uint8_t *bytes);
