# SPDX-License-Identifier: MIT
#
# install and uninstall; part of the top Makefile. Both work from one table.

prefix ?= /usr/local
bindir ?= $(prefix)/bin
libdir ?= $(prefix)/lib
includedir ?= $(prefix)/include
datadir ?= $(prefix)/share
mandir ?= $(datadir)/man
pkgconfigdir ?= $(libdir)/pkgconfig
systemdunitdir ?= $(prefix)/lib/systemd/system
sysusersdir ?= $(prefix)/lib/sysusers.d
bashcompletiondir ?= $(datadir)/bash-completion/completions
zshcompletiondir ?= $(datadir)/zsh/site-functions
# The program looks here, starting from its own path, so this does not follow libdir.
injectdir := $(dir $(bindir:%/=%))lib/drmscope

# The package goes where Python looks below the prefix, or else where it would look.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
FIND_PYTHONDIR := import site, sys, sysconfig; top = sys.argv[1].rstrip("/"); \
	print(next((path for path in site.getsitepackages() if path.startswith(top + "/lib")), \
	sysconfig.get_path("purelib", "posix_prefix", {"base": top})))
pythondir ?= $(or $(shell $(PYTHON) -c '$(FIND_PYTHONDIR)' "$(prefix)" 2>/dev/null), \
	$(prefix)/lib/python3/dist-packages)
PYTHON_PACKAGE := $(wildcard user/python/drmscope/*.py) user/python/drmscope/py.typed

SCDOC ?= scdoc
LDCONFIG ?= $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v ldconfig || echo true)
MANUALS := $(patsubst docs/man/%.scd,$(O)/man/%,$(wildcard docs/man/*.scd))

define newline


endef

# $(call each_file,ACTION) expands ACTION with a way of copying, a file and its destination.
define each_file
$(call $(1),program,$(O)/drmscope,$(bindir)/drmscope)
$(call $(1),data,include/drmscope.h,$(includedir)/drmscope.h)
$(call $(1),data,$(STATIC),$(libdir)/libdrmscope.a)
$(call $(1),program,$(SHARED),$(libdir)/$(notdir $(SHARED)))
$(call $(1),link,$(notdir $(SHARED)),$(libdir)/$(SONAME))
$(call $(1),link,$(SONAME),$(libdir)/libdrmscope.so)
$(call $(1),data,$(INJECT),$(injectdir)/$(notdir $(INJECT)))
$(call $(1),filled,user/lib/libdrmscope.pc.in,$(pkgconfigdir)/libdrmscope.pc)
$(call $(1),data,$(O)/man/drmscope.1,$(mandir)/man1/drmscope.1)
$(call $(1),data,$(O)/man/libdrmscope.3,$(mandir)/man3/libdrmscope.3)
$(call $(1),data,scripts/completions/drmscope.bash,$(bashcompletiondir)/drmscope)
$(call $(1),data,scripts/completions/drmscope.zsh,$(zshcompletiondir)/_drmscope)
$(call $(1),filled,scripts/deploy/drmscope-attach.service,$(systemdunitdir)/drmscope-attach.service)
$(call $(1),filled,scripts/deploy/drmscope-serve.service,$(systemdunitdir)/drmscope-serve.service)
$(call $(1),data,scripts/deploy/drmscope.sysusers,$(sysusersdir)/drmscope.conf)
$(foreach module,$(PYTHON_PACKAGE),$(call $(1),filled,$(module),$(pythondir)/drmscope/$(notdir $(module)))$(newline))
endef

# Paths are filled in on the way, so that nothing under $(O) depends on the prefix.
FILL := -e 's|@prefix@|$(prefix)|; s|@libdir@|$(libdir)|; s|@includedir@|$(includedir)|' \
	-e 's|@VERSION@|$(VERSION)|; s|@PACKAGES@|$(PACKAGES)|' \
	-e 's|^\(Exec[A-Za-z]*=\)drmscope |\1"$(bindir)/drmscope" |'

copy_program = install -m 755 $(1) $(2)
copy_data = install -m 644 $(1) $(2)
copy_link = ln -sfn $(1) $(2)
copy_filled = sed $(FILL) $(1) | install -m 644 /dev/stdin $(2)

put = $(Q)$(call say,INSTALL,"$(DESTDIR)$(3)"); umask 022; mkdir -p "$$(dirname "$(DESTDIR)$(3)")" && \
	$(call copy_$(1),$(2),"$(DESTDIR)$(3)")
remove = $(Q)$(call say,REMOVE,"$(DESTDIR)$(3)"); rm -f "$(DESTDIR)$(3)"
refresh_loader = $(Q)[ -n "$(DESTDIR)" ] || [ "$$(id -u)" != 0 ] || $(LDCONFIG)

.PHONY: manuals install uninstall

$(O)/man/%: docs/man/%.scd
	$(call step,MAN)
	$(Q)$(SCDOC) <$< >$@

manuals: $(MANUALS)

# So that `sudo make install` has nothing left to write under $(O).
all: $(if $(shell command -v $(SCDOC)),manuals)

install: all manuals
	$(call each_file,put)
	$(refresh_loader)

# Python would import the empty folder, in which it also keeps its compiled files.
uninstall:
	$(call each_file,remove)
	$(Q)rm -rf "$(DESTDIR)$(pythondir)/drmscope"
	$(refresh_loader)
