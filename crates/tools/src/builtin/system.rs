//! `system.cpu`, `system.memory` and `system.disk`. Their results are read as `key: value` lines, so the keys carry the units.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};
use sysinfo::{MINIMUM_CPU_UPDATE_INTERVAL, System};

pub(super) fn cpu() -> Result<Value, String> {
    let mut system = System::new().map_err(unreadable)?;
    // Usage is the difference between two readings.
    system.refresh_cpu_usage();
    std::thread::sleep(MINIMUM_CPU_UPDATE_INTERVAL);
    system.refresh_cpu_usage();
    let load = System::load_average().map_err(unreadable)?;
    Ok(json!({
        "cpu_used_percent": round(system.global_cpu_usage().into(), 10.0),
        "cores": system.cpus().len(),
        "load_1_min": round(load.one, 100.0),
        "load_5_min": round(load.five, 100.0),
        "load_15_min": round(load.fifteen, 100.0),
        "uptime_hours": round(System::uptime().map_err(unreadable)? as f64 / 3600.0, 10.0),
    }))
}

pub(super) fn memory() -> Result<Value, String> {
    let mut system = System::new().map_err(unreadable)?;
    system.refresh_memory();
    let (total, available) = (system.total_memory(), system.available_memory());
    let used = total.saturating_sub(available);
    Ok(json!({
        "memory_used_percent": percent(used, total),
        "memory_used_gb": gigabytes(used),
        "memory_available_gb": gigabytes(available),
        "memory_total_gb": gigabytes(total),
        "swap_used_gb": gigabytes(system.used_swap()),
        "swap_total_gb": gigabytes(system.total_swap()),
    }))
}

#[derive(Deserialize)]
pub(super) struct Disk {
    #[serde(default)]
    path: PathBuf,
}

pub(super) fn disk(args: Disk, workspace: &Path) -> Result<Value, String> {
    let path = workspace.join(args.path);
    let sayso_unix::Disk { total, used, free } =
        sayso_unix::disk(&path).map_err(|error| format!("the disk of `{}` cannot be read: {error}", path.display()))?;
    Ok(json!({
        "disk_used_percent": percent(used, used.saturating_add(free)),
        "disk_used_gb": gigabytes(used),
        "disk_free_gb": gigabytes(free),
        "disk_total_gb": gigabytes(total),
    }))
}

fn unreadable(error: sysinfo::Error) -> String {
    format!("the system's figures cannot be read: {error}")
}

fn round(value: f64, steps: f64) -> f64 {
    (value * steps).round() / steps
}

fn percent(part: u64, whole: u64) -> f64 {
    round(100.0 * part as f64 / whole.max(1) as f64, 10.0)
}

fn gigabytes(bytes: u64) -> f64 {
    round(bytes as f64 / f64::from(1 << 30), 100.0)
}
