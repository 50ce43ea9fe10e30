package transport

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"qsched/service/schedule"
)

// Folder is a directory in which mail is saved instead of sent. It is made when first needed.
type Folder string

// Send saves the letter as ID.eml, which only its owner can read. A repeat replaces the file.
func (f Folder) Send(_ context.Context, letter Letter) (schedule.DeliveryStatus, error) {
	if err := f.save(letter.ID.String()+".eml", letter.Data); err != nil {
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
	// The name is fixed, so the next attempt reuses what a crash left behind.
	partial := filepath.Join(dir, "."+name+".partial")
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(partial))
	}
	if err := os.Rename(partial, filepath.Join(dir, name)); err != nil {
		return err
	}
	// The parent too, as the folder itself may be new.
	return errors.Join(syncDir(dir), syncDir(filepath.Dir(dir)))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
