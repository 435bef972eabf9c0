/*
 * The steps by which a Rust symbol is shortened. Its type and its trait are in angle brackets, where a C++ symbol has
 * only template arguments. Each function that returns a string leaves it to the caller to free.
 */
#pragma once

#include <stdbool.h>

/* Whether the name has brackets that only Rust writes. */
bool rust_name_has_types(const char *name);

/* Leaves the last part of each path in angle brackets: <a::Foo as b::Write>::write becomes <Foo as Write>::write. */
char *rust_name_without_modules(const char *name);

/* <Foo as Write>::write and <impl Write for Foo>::write become Foo::write. For a mere T, the trait is kept instead. */
char *rust_name_without_trait(const char *name);
