// SPDX-License-Identifier: MIT
#include "cmd/top/top.h" /* before term.h, whose macros take names such as `lines` */
#include "common/message.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>

#define ESCAPE_DELAY_MS 50

/* These kill the process, as do the real-time signals. The handler restores the terminal first. */
static const int fatal_signals[] = { SIGQUIT,	SIGILL,	 SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,
				     SIGSEGV,	SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGPROF,
				     SIGVTALRM, SIGIO,	 SIGPWR,  SIGSYS };

static volatile sig_atomic_t must_quit;

static struct {
	SCREEN *screen;
	FILE *keyboard;
	bool coloured;
	struct termios modes;	  /* the shell's */
	char reset_sequence[256]; /* what endwin() would write */
	struct canvas canvas;
	struct cell *shown; /* the cells that ncurses has */
} terminal;

int terminal_check(void)
{
	const char *type = getenv("TERM");
	bool capable;
	int status;

	if (!isatty(STDOUT_FILENO)) {
		cli_say("top needs a terminal, and stdout is not one; `drmscope stat` prints reports");
		return -1;
	}
	if (!type || !*type) {
		cli_say("TERM is not set; try TERM=xterm, or `drmscope stat`");
		return -1;
	}
	if (setupterm(type, STDOUT_FILENO, &status) != OK) {
		cli_say("the terminal type '%s' is unknown here; try TERM=xterm, or `drmscope stat`",
			type);
		return -1;
	}
	capable = tigetstr("cup");
	del_curterm(cur_term);
	if (!capable) {
		cli_say("a terminal of type '%s' cannot move its cursor; try `drmscope stat`",
			type);
		return -1;
	}
	terminal.keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!terminal.keyboard)
		cli_say("top needs a keyboard, and stdin is not a terminal");
	return terminal.keyboard ? fileno(terminal.keyboard) : -1;
}

/*
 * This handler runs only during suspend(). At other times the signals are blocked, and the event
 * loop receives them.
 */
static void request_quit(int signal)
{
	must_quit = signal;
}

/* ncurses is not async-signal-safe. */
static void restore_and_die(int signal)
{
	if (write(STDOUT_FILENO, terminal.reset_sequence, strlen(terminal.reset_sequence)) >= 0)
		tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
	messages_release();
	raise(signal);
}

/* A signal that our parent had ignored, or that a sanitizer handles, is left as it is. */
static void catch_signal(int signal, void (*handler)(int), int flags)
{
	const struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
	struct sigaction old;

	if (!sigaction(signal, NULL, &old) && old.sa_handler == SIG_DFL)
		sigaction(signal, &action, NULL);
}

/* Call this before ncurses starts: it installs its own handler for a signal that has none. */
static void catch_signals(struct loop *loop)
{
	static const int handled[] = { SIGINT, SIGTERM, SIGHUP, SIGTSTP };

	for (size_t i = 0; i < ARRAY_SIZE(handled); i++) {
		loop_catch_unless_ignored(loop, handled[i]);
		catch_signal(handled[i], request_quit, 0);
	}
	loop_catch(loop, SIGCONT);
	loop_catch(loop, SIGWINCH);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		catch_signal(fatal_signals[i], restore_and_die, SA_RESETHAND);
	for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
		catch_signal(signal, restore_and_die, SA_RESETHAND);
}

static void prepare_reset_sequence(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]);
		size_t used = strlen(terminal.reset_sequence);

		/* In terminfo, a $ starts a padding delay, which we leave out. */
		if (sequence)
			snprintf(terminal.reset_sequence + used,
				 sizeof(terminal.reset_sequence) - used, "%.*s",
				 (int)strcspn(sequence, "$"), sequence);
	}
}

static void start_colours(void)
{
	const char *refused = getenv("NO_COLOR");
	short background;

	terminal.coloured = !(refused && *refused) && has_colors() && start_color() == OK;
	if (!terminal.coloured)
		return;
	background = use_default_colors() == OK ? -1 : COLOR_BLACK;
	/* The styles' colours are numbered as ncurses's are. */
	for (int colour = STYLE_RED; colour <= STYLE_CYAN; colour++)
		init_pair(colour, colour, background);
}

int terminal_open(struct loop *loop)
{
	/* In a background job tcdrain() stops the process, before any signal is blocked. */
	if (tcdrain(STDOUT_FILENO) || tcgetattr(STDOUT_FILENO, &terminal.modes))
		return -errno;
	catch_signals(loop);
	use_tioctl(true); /* LINES and COLUMNS in the environment may be out of date */
	terminal.screen = newterm(NULL, stdout, terminal.keyboard);
	if (!terminal.screen)
		return -ENOTTY;
	prepare_reset_sequence();
	start_colours();
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	typeahead(-1);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	leaveok(stdscr, true);
	if (!getenv("ESCDELAY"))
		set_escdelay(ESCAPE_DELAY_MS);
	terminal.canvas.unicode = streq(nl_langinfo(CODESET), "UTF-8");
	return 0;
}

void terminal_close(void)
{
	if (!isendwin())
		endwin();
	*terminal.reset_sequence = '\0';
	delscreen(terminal.screen);
	free(terminal.canvas.cells);
	free(terminal.shown);
	if (terminal.keyboard != stdin)
		fclose(terminal.keyboard);
}

bool terminal_must_quit(void)
{
	return must_quit;
}

static void suspend(struct loop *loop)
{
	endwin();
	signal(SIGTSTP, SIG_DFL);
	loop_unblock_signals(loop);
	raise(SIGTSTP);
	/* After `bg`, this stops the process again. Unlike drawing, `kill %1` can interrupt it. */
	while (!must_quit && tcdrain(STDOUT_FILENO))
		if (errno != EINTR)
			must_quit = true;
	loop_block_signals(loop);
}

void terminal_handle_signal(struct loop *loop, int signal)
{
	struct winsize size;

	if (signal == SIGTSTP)
		suspend(loop);
	else if (signal == SIGCONT)
		reset_prog_mode(); /* after a SIGSTOP, the shell has set its own modes */
	else if (signal != SIGWINCH)
		must_quit = true;
	if (!must_quit && !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	terminal_invalidate();
}

/* In an orphaned background job, input polls as readable and every read fails. */
static int read_key(void)
{
	int key;

	errno = 0;
	key = getch();
	if (key == ERR && errno == EIO)
		must_quit = true;
	return key;
}

/* After an escape, skips the rest of a control sequence. False if none follows. */
static bool skip_sequence(void)
{
	int key = read_key();

	if (key != '[' && key != 'O') {
		if (key != ERR)
			ungetch(key);
		return false;
	}
	do
		key = read_key();
	while (key >= ' ' && key < '@');
	return true;
}

int terminal_key(void)
{
	int key;

	/* A key that terminfo lacks, such as Ctrl-Right, must not be taken for Esc and quit. */
	do
		key = read_key();
	while (key == KEY_ESCAPE && skip_sequence());
	return key;
}

void terminal_invalidate(void)
{
	terminal.canvas.width = 0;
}

const struct canvas *terminal_begin(void)
{
	struct canvas *canvas = &terminal.canvas;
	size_t count = (size_t)COLS * LINES;

	if (canvas->width != COLS || canvas->height != LINES) {
		free(canvas->cells);
		free(terminal.shown);
		canvas->cells = calloc(count, sizeof(struct cell));
		terminal.shown = calloc(count, sizeof(struct cell));
		if (!canvas->cells || !terminal.shown)
			return NULL;
		canvas->width = COLS;
		canvas->height = LINES;
		clear();
	}
	return canvas;
}

static void show_cell(int y, int x, const struct cell *cell)
{
	const wchar_t text[] = { cell->code ? cell->code : ' ', cell->mark, 0 };
	attr_t attributes = (cell->style & STYLE_BOLD ? A_BOLD : 0) |
			    (cell->style & STYLE_DIM ? A_DIM : 0) |
			    (cell->style & STYLE_REVERSE ? A_REVERSE : 0);
	cchar_t character;

	setcchar(&character, text, attributes, terminal.coloured ? cell->style & STYLE_COLOURS : 0,
		 NULL);
	mvadd_wch(y, x, &character);
}

/* ncurses spends hundreds of instructions on a cell, so it gets only those that have changed. */
static void show_line(int y, const struct cell *wanted, struct cell *shown, int width)
{
	for (int x = 0; x < width; x++) {
		if (!memcmp(&wanted[x], &shown[x], sizeof(*shown)))
			continue;
		shown[x] = wanted[x];
		if (!wanted[x].covered)
			show_cell(y, x, &wanted[x]);
	}
}

void terminal_show(void)
{
	const struct canvas *canvas = &terminal.canvas;
	size_t bytes = canvas->width * sizeof(struct cell);

	for (int y = 0; y < canvas->height; y++) {
		struct cell *wanted = &canvas->cells[y * canvas->width];
		struct cell *shown = &terminal.shown[y * canvas->width];

		if (memcmp(wanted, shown, bytes))
			show_line(y, wanted, shown, canvas->width);
		memset(wanted, 0, bytes);
	}
	refresh();
}
