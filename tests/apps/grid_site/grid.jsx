// MUI's DataGrid as its guide sets it up: a toolbar, pages of rows, and cells that can be edited.
import { DataGrid } from "@mui/x-data-grid";
import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";

const columns = [
  { field: "id", headerName: "Order", type: "number" },
  { field: "customer", headerName: "Customer", width: 200 },
  { field: "region", headerName: "Region", width: 150 },
  { field: "amount", headerName: "Amount", type: "number" },
  { field: "note", headerName: "Note", width: 250, editable: true },
];

async function save(order) {
  await fetch(`/api/orders/${order.id}`, { method: "PUT", body: JSON.stringify(order) });
  return order;
}

function Orders() {
  const [rows, setRows] = useState();
  useEffect(() => {
    fetch("/api/orders").then((answer) => answer.json()).then(setRows);
  }, []);
  return (
    <main style={{ height: 560 }}>
      <DataGrid label="Orders" rows={rows} columns={columns} loading={!rows} processRowUpdate={save} showToolbar />
    </main>
  );
}

createRoot(document.getElementById("root")).render(<Orders />);
