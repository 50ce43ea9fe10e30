package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"qsched/service/httpapi"
)

// gcPercent trades memory for time. At Go's default, collection takes a tenth of the processor in a herd.
const gcPercent = 250

func serveCommand() *cobra.Command {
	return nodeCommand("serve", "Run a node", func(*cobra.Command, *node) error { return nil })
}

// nodeCommand runs a node, after calling prepare on it.
func nodeCommand(use, short string, prepare func(*cobra.Command, *node) error) *cobra.Command {
	s := &settings{}
	command := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		Long: short + ".\n\nEach flag is also an environment variable: --data-dir is QSCHED_DATA_DIR.",
		RunE: func(command *cobra.Command, _ []string) error {
			if err := readEnvironment(command.Flags()); err != nil {
				return err
			}
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(gcPercent)
			}
			logger := s.newLogger(command.ErrOrStderr())
			slog.SetDefault(logger)
			warnOfUnknownVariables(command.Flags(), logger)
			ctx, stop := context.WithCancel(command.Context())
			defer stop()
			n, err := openNode(ctx, s, logger)
			if err != nil {
				return err
			}
			defer n.close()
			if err := prepare(command, n); err != nil {
				return err
			}
			n.invite(command.OutOrStdout())
			return n.serve(ctx, stop)
		},
	}
	s.register(command.Flags())
	return command
}

func (s *settings) newLogger(out io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: s.logLevel}
	if s.logFormat == "text" {
		return slog.New(slog.NewTextHandler(out, options))
	}
	return slog.New(slog.NewJSONHandler(out, options))
}

// serve runs until ctx ends. The API and the notifier outlast the dispatcher, so that
// the last runs can be read and told of, and a load balancer has time to see /readyz fail.
func (n *node) serve(ctx context.Context, stop func()) error {
	server := httpapi.NewServer(n.api, n.logger)
	lingering, stopLingering := context.WithCancel(context.WithoutCancel(ctx))
	var parts sync.WaitGroup
	var serveErr, keyErr error
	parts.Go(func() { n.notifier.Run(lingering) })
	parts.Go(func() {
		if err := server.Serve(n.listener); !errors.Is(err, http.ErrServerClosed) {
			serveErr = err
			stop()
		}
	})
	if n.isCluster() {
		parts.Go(func() {
			keyErr = n.keepFollowingKey(ctx)
			stop()
		})
	}
	n.logger.Info("serving", "address", n.listener.Addr().String(), "cluster", n.isCluster())
	context.AfterFunc(ctx, func() { n.logger.Info("stopping; signal again to stop at once", "grace", n.grace.String()) })

	n.dispatcher.Run(ctx)

	closing, cancel := context.WithTimeout(lingering, 5*time.Second)
	defer cancel()
	if server.Shutdown(closing) != nil {
		server.Close()
	}
	stopLingering()
	parts.Wait()
	return errors.Join(serveErr, keyErr)
}

// serveAside serves routes that have no sign-in on an address of their own, unless that is empty.
func (n *node) serveAside(address string, routes http.Handler) error {
	if address == "" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	server := httpapi.NewServer(routes, n.logger)
	n.closers = append(n.closers, server)
	go server.Serve(listener) //nolint:errcheck // it ends when the node closes it
	return nil
}
