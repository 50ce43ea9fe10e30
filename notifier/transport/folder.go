package transport

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"qsched/service/durable"
	"qsched/service/schedule"
)

// Folder is a directory in which mail is saved instead of sent. It is made when first needed.
type Folder string

// Send saves the letter as ID.eml, which only its owner can read. A repeat replaces the file.
func (f Folder) Send(_ context.Context, letter Letter) (schedule.DeliveryStatus, error) {
	switch err := f.save(letter.ID.String()+".eml", letter.Data); {
	case durable.IsFull(err):
		return "", &Error{Public: "the mail could not be saved, as the disk is full", Cause: err}
	case err != nil:
		return "", &Error{Public: "the mail could not be saved", Cause: err}
	}
	return schedule.DeliverySavedLocally, nil
}

// Rest does nothing, as nothing is kept open.
func (Folder) Rest() {}

// save makes the file appear whole or not at all, and returns once it would survive a power cut.
func (f Folder) save(name string, data []byte) error {
	dir := filepath.Clean(string(f))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// The parent too, as the folder itself may be new.
	return errors.Join(durable.Replace(filepath.Join(dir, name), durable.Bytes(data)), durable.SyncDir(filepath.Dir(dir)))
}
