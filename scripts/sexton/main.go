// Command sexton previews, explains, replays and stops the work of Sexton's functions.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	smithytime "github.com/aws/smithy-go/time"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cli/terminal"
)

// version is set by a release build, with -X main.version.
var version string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	workDir, _ := os.Getwd() // without one, only knife's files there are missed
	a := &app{
		catalog:     catalog.All,
		stdin:       os.Stdin,
		out:         terminal.NewPrinter(os.Stdout, os.Getenv),
		log:         terminal.NewPrinter(os.Stderr, os.Getenv),
		interactive: terminal.Is(os.Stdin) && terminal.Is(os.Stderr),
		getenv:      os.Getenv,
		workDir:     workDir,
		now:         time.Now,
		sleep:       smithytime.SleepWithContext,
		loadAWS:     config.LoadDefaultConfig,
	}
	context.AfterFunc(ctx, func() {
		stop()
		time.Sleep(time.Second) // most commands have ended by then
		a.log.Line("\nFinishing what has begun. Another Ctrl-C stops at once.")
	})
	os.Exit(a.execute(ctx, os.Args[1:]))
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
